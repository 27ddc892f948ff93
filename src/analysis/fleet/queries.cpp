#include "analysis/fleet/queries.hpp"

#include <algorithm>

#include "analysis/load/holdings.hpp"
#include "analysis/load/load_words.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "model/dcgm_fields.hpp"
#include "model/prometheus.hpp"

namespace gpuwhy {
namespace {

constexpr std::int64_t kMinute = 60;
constexpr std::int64_t kHour = 3600;
constexpr std::int64_t kDay = 86400;
constexpr std::int64_t kGpuSecondsPerQuery = 2000 * kDay;
constexpr std::int64_t kGpuStepsPerWindow = 100'000;

using dcgm::Field;
constexpr const Field& kUtilization = dcgm::field(Metric::gpu_util);
constexpr const Field& kEngine = dcgm::field(Metric::engine_active);
constexpr const Field& kSm = dcgm::field(Metric::sm_active);
constexpr const Field& kTensor = dcgm::field(Metric::tensor_active);

// A value over `most` is a "no value" sentinel.
struct Spelling {
  std::string name;
  double divisor = 1;
  double most = 1;
};

std::vector<Spelling> spellings_of(const Field& field) {
  const dcgm::Unit& unit = field.unit;
  const std::string renamed = fmt::format("{}{}", field.renamed.empty() ? field.name : field.renamed, unit.suffix);
  std::vector<Spelling> all{{std::string(field.name), unit.scale, unit.most}, {renamed, 1, unit.most / unit.scale}};
  // The 4.9 name has also been seen as an alias of the old field, in percent.
  if (field.metric == Metric::gpu_util) all.push_back({renamed, unit.scale, unit.most});
  return all;
}

// The labels that tell GPUs and MIG instances apart. Exporters of one fleet may spell the first either way.
constexpr std::string_view kPart = "UUID, uuid, GPU_I_ID";
constexpr std::string_view kDcgmOwnerLabels =
    "Hostname, hostname, modelName, GPU_I_PROFILE, hpc_job, namespace, pod, container, exported_namespace, "
    "exported_pod, pod_namespace, pod_name";

// An empty expression stands for no series, so that a query names only metrics that the server has.
std::string any_of(std::vector<std::string> expressions, std::string_view joiner = " or ") {
  std::erase(expressions, "");
  return expressions.size() > 1 ? '(' + join(expressions, joiner) + ')' : join(expressions, "");
}

std::string where(const std::string& expression, std::string_view comparison, double limit) {
  return expression.empty() ? "" : fmt::format("({} {} {})", expression, comparison, limit);
}

std::string labelled(const std::string& expression, std::string_view label, std::string_view value) {
  return expression.empty() ? "" : fmt::format(R"(label_replace({}, "{}", "{}", "", ""))", expression, label, value);
}

// A millisecond short: Prometheus 2 includes a range's start and 3 does not, and either must give length / step points.
std::string over_steps(const std::string& expression, const FleetSlice& slice, std::int64_t step) {
  return fmt::format("({})[{}ms:{}s]", expression, slice.length * 1000 - 1, step);
}

// Each operator costs the server about as much as reading the series, so values that nothing reads are left unchecked.
enum class Values : std::uint8_t { checked, unchecked };

class DcgmQuery {
 public:
  explicit DcgmQuery(const Inventory& inventory) : inventory_(inventory) {}

  std::string field(const Field& wanted, const std::string& matcher = "", Values values = Values::checked) const {
    std::vector<std::string> present;
    for (const Spelling& spelling : spellings_of(wanted)) {
      if (!inventory_.dcgm_metrics.contains(spelling.name)) continue;
      std::string series = inventory_.select(spelling.name, matcher);
      if (values == Values::checked) series = where(series, "<=", spelling.most);
      if (values == Values::checked && spelling.divisor != 1) series = where(series, "/", spelling.divisor);
      present.push_back(series);
    }
    return any_of(present);
  }

  // At each moment, a GPU or MIG instance is in one state and is divided among its holders by their utilization, or
  // evenly if none has any. So neither time-sliced pods nor a second scrape can make it count for more than one.
  std::string shares() const {
    const bool some_left_out = inventory_.own || inventory_.dcgm_mig;
    return fmt::format(
        "sum by (state, {owner}) (({weights} * on ({part}) group_left (state) "
        "(group by ({part}, state) ({states}) / on ({part}) group_left () sum by ({part}) ({weights}))) > 1e-6)",
        fmt::arg("owner", kDcgmOwnerLabels), fmt::arg("part", kPart),
        fmt::arg("weights", fmt::format("clamp_min({}, 1e-12)", holders())),
        fmt::arg("states", some_left_out ? combine(states(), "and", busy(Values::unchecked)) : states()));
  }

 private:
  // Where pods may share GPUs, the exporter keeps a GPU's own series beside those of its pods. That one holds the GPU
  // only if no pod does. A plain `pod` is asked last, since a scrape may add it for the exporter's own.
  std::string holders() const {
    const auto matching = [&](const std::string& matcher) {
      return any_of({field(kUtilization, matcher, Values::unchecked), field(kEngine, matcher, Values::unchecked)});
    };
    return any_of({any_of({matching(R"(exported_pod!="")"), matching(R"(pod_name!="")"), matching(R"(vgpu!="")")}),
                   matching(R"(pod!="",pod!~".*dcgm-exporter.*",container!~".*dcgm-exporter.*")"), matching("")},
                  fmt::format(" or on ({}) ", kPart));
  }

  std::string combine(const std::string& left, std::string_view operation, const std::string& right) const {
    if (left.empty() || right.empty()) return operation == "unless" ? left : "";
    return fmt::format("({} {} on ({}) {})", left, operation, kPart, right);
  }

  // The engine counter covers the same interval as the other counters, but some drivers leave it at 0.
  std::string busy(Values values = Values::checked) const {
    const std::string engine = field(kEngine, "", values);
    std::string series =
        any_of({values == Values::checked ? where(engine, ">", 0) : "", field(kUtilization, "", values), engine});
    const std::string instances = field(kEngine, R"(GPU_I_ID!="")", values);
    if (inventory_.dcgm_mig && !instances.empty()) {  // old exporters list the board beside its instances
      series = fmt::format("(({0} unless on (UUID, uuid) {1}) or {1})", series, instances);
    }
    if (!inventory_.own) return series;
    return fmt::format(
        R"q(({0} unless on (uuid) {1} unless on (UUID) label_replace({1}, "UUID", "$1", "uuid", "(.*)")))q", series,
        inventory_.select("gpuwhy_sampled_seconds_total"));
  }

  // A MIG instance's power is its board's, so it is not judged by power.
  std::string power_scale() const {
    const auto of_board = [&](const Field& wanted) { return field(wanted, R"(GPU_I_ID="")"); };
    const auto by_part = fmt::format(" or on ({}) ", kPart);
    const std::string limit = any_of({where(of_board(dcgm::field(Metric::power_limit_watts)), ">", 0),
                                      where(of_board(dcgm::kRequestedLimit), ">", 0)},
                                     by_part);
    const std::string share = combine(highest(of_board(dcgm::field(Metric::power_watts))), "/", highest(limit));
    const double idle = idle_power_share(Vendor::nvidia);
    return any_of({where(where(share, "-", idle), "/", 1 - idle), power_scale_by_model()}, by_part);
  }

  // Without a stated limit, the model's default stands in. An unknown model has none.
  std::string power_scale_by_model() const {
    std::vector<std::string> models;
    for (const std::string& model : inventory_.dcgm_models) {
      const Limits limits = limits_for(Reading(), identify_device({.name = model}), Vendor::nvidia, std::nullopt);
      if (!limits.power_watts || !limits.idle_watts) continue;
      const std::string watts =
          field(dcgm::field(Metric::power_watts), R"(GPU_I_ID="",modelName=)" + prometheus_string(model));
      models.push_back(where(where(watts, "-", *limits.idle_watts), "/", *limits.power_watts - *limits.idle_watts));
    }
    return any_of(models);
  }

  std::string video(double least) const {
    return any_of({where(field(dcgm::field(Metric::encoder_util)), ">=", least),
                   where(field(dcgm::field(Metric::decoder_util)), ">=", least)});
  }

  // As in judge.cpp: by SM activity, or else by power with every unit quiet.
  std::string falsely_busy() const {
    const std::string power = power_scale();
    const std::string loudest =
        highest(any_of({labelled(power, "of", "power"), labelled(field(kTensor), "of", "tensor"),
                        labelled(field(dcgm::field(Metric::dram_active)), "of", "dram"),
                        labelled(field(dcgm::field(Metric::memory_util)), "of", "controller")}));
    const std::string fill = any_of({highest(field(kSm)), combine(loudest, "and", power)});
    if (fill.empty()) return "";
    return fmt::format("({} * {} > {})", where(highest(busy()), ">=", kFalselyBusyFrom), kFalselyBusyBelow, fill);
  }

  // A GPU that has several series, for its pods or from two scrapes, is as busy as the busiest of them.
  static std::string highest(const std::string& series) {
    return series.empty() ? "" : fmt::format("max by ({}) ({})", kPart, series);
  }

  // The first that applies.
  std::string states() const {
    const auto state = [](Usage usage, const std::string& series) { return labelled(series, "state", name_of(usage)); };
    const std::string idle = combine(where(highest(busy()), "<", kIdleBelow), "unless", video(kIdleBelow));
    const std::string occupied = where(field(dcgm::field(Metric::memory_used_bytes)), ">", kOccupiedBytes);
    return any_of(
        {state(Usage::idle, combine(idle, "and", occupied)), labelled(idle, "state", kEmptyState),
         state(Usage::active, video(kFullShare)), state(Usage::falsely_busy, falsely_busy()),
         state(Usage::low_tensor, where(highest(field(kTensor, "", Values::unchecked)), "<", kLowTensorBelow)),
         state(Usage::active, field(kTensor)), state(Usage::unmeasured, busy())},
        fmt::format(" or on ({}) ", kPart));
  }

  const Inventory& inventory_;
};

std::vector<std::string> own_problems(const Inventory& inventory, const FleetSlice& slice) {
  const auto over = [&](std::string_view function, const std::string& metric, const std::string& matcher = "") {
    return fmt::format("max by (host, gpu, uuid, model, xid, recovery) ({}({}[{}s]))", function,
                       inventory.select(metric, matcher), slice.length);
  };
  const auto start = static_cast<double>(slice.end - slice.length);
  const std::string throttled = over("increase", "gpuwhy_throttled_seconds_total", R"(cause!="power_cap")");
  return {labelled(where(over("max_over_time", "gpuwhy_last_xid_timestamp_seconds"), ">", start), "problem", "xid"),
          labelled(where(over("1 - min_over_time", "gpuwhy_gpu_up"), ">", 0), "problem", "down"),
          labelled(where(throttled, ">", 0), "problem", "throttled"),
          labelled(where(over("max_over_time", "gpuwhy_unopened_gpus"), ">", 0), "problem", "unopened")};
}

constexpr std::string_view kDcgmGpuLabels = "UUID, uuid, gpu, Hostname, hostname, modelName";

// The causes overlap, so the longest stands for all. A rise far beyond the slice's length is a jump to a sentinel.
std::string dcgm_slowed_seconds(const Inventory& inventory, const FleetSlice& slice) {
  std::vector<std::string> causes;
  for (const dcgm::ThrottleCounter& counter : dcgm::kThrottleCounters) {
    const std::string name(counter.name);
    if (std::ranges::count(kFaultCounters, counter.metric) == 0 || !inventory.dcgm_metrics.contains(name)) continue;
    const std::string rise = fmt::format("increase({}[{}s])", inventory.select(name), slice.length);
    const std::string seconds = counter.in_ns ? where(rise, "/", 1e9) : rise;
    causes.push_back(labelled(where(seconds, "<", 2.0 * slice.length), "of", name));
  }
  return causes.empty() ? "" : where(fmt::format("max by ({}) ({})", kDcgmGpuLabels, any_of(causes)), ">", 0);
}

std::vector<std::string> dcgm_problems(const Inventory& inventory, const FleetSlice& slice) {
  const DcgmQuery query(inventory);
  const auto ever = [&](std::string_view problem, const Field& field) -> std::string {
    const std::string raised = where(query.field(field), ">", 0);
    if (raised.empty()) return "";
    const std::string by_value = fmt::format(R"(count_values by ({}) ("xid", {}))", kDcgmGpuLabels, raised);
    return labelled(fmt::format("max_over_time({})", over_steps(by_value, slice, slice.step)), "problem", problem);
  };
  const auto counted = [&](std::string_view name) -> std::string {
    if (!inventory.dcgm_metrics.contains(std::string(name))) return "";
    const std::string most = fmt::format("max by ({}, xid) (max_over_time({}[{}s]))", kDcgmGpuLabels,
                                         inventory.select(std::string(name), R"(xid!~"0?")"), slice.length);
    return labelled(where(most, ">", 0), "problem", "xid");
  };
  return {ever("xid", dcgm::kXid),
          counted(dcgm::kXidsInWindow),
          counted(dcgm::kXidsInAll),
          ever("remap", dcgm::kRemapFailure),
          ever("remap_pending", dcgm::kRemapPending),
          ever("recovery", dcgm::kRecovery),
          labelled(dcgm_slowed_seconds(inventory, slice), "problem", "dcgm_throttled")};
}

// Every step costs the server about as much for each GPU, and in a large fleet the errors of coarse ones average out.
std::int64_t step_for(const FleetSlice& window, std::size_t gpus) {
  std::int64_t step = window.step;
  for (const std::int64_t coarser : {5 * kMinute, 15 * kMinute}) {
    const bool costly = static_cast<std::int64_t>(gpus) * (window.length / step) > kGpuStepsPerWindow;
    if (costly && window.length % coarser == 0) step = coarser;
  }
  return step;
}

}  // namespace

FleetSlice fleet_window(std::int64_t end, std::int64_t length) {
  const std::int64_t step = length >= kHour ? kMinute : length >= 600 ? 10 : 1;
  return {end, length / step * step, step};
}

std::vector<FleetSlice> slices_of(const FleetSlice& window, std::size_t gpus) {
  const std::int64_t affordable = kGpuSecondsPerQuery / std::max<std::int64_t>(static_cast<std::int64_t>(gpus), 1);
  const std::int64_t longest = std::clamp(affordable / kHour * kHour, kHour, kDay);
  const std::int64_t step = step_for(window, gpus);
  std::vector<FleetSlice> slices;
  for (std::int64_t covered = 0; covered < window.length; covered += longest) {
    slices.push_back({window.end - covered, std::min(longest, window.length - covered), step});
  }
  return slices;
}

std::string Inventory::select(const std::string& metric, const std::string& more) const {
  std::vector<std::string> all = matchers;
  if (!more.empty()) all.push_back(more);
  return all.empty() ? metric : metric + '{' + join(all, ",") + '}';
}

std::string dcgm_activity_selector(const Inventory& inventory) {
  std::vector<std::string> names;
  for (const Field& field : {kUtilization, kEngine}) {
    for (const Spelling& spelling : spellings_of(field)) names.emplace_back(spelling.name);
  }
  return inventory.select("", "__name__=~" + prometheus_string(join(names, "|")));
}

bool dcgm_has_sm_activity(const Inventory& inventory) { return !DcgmQuery(inventory).field(kSm).empty(); }
bool dcgm_has_tensor_activity(const Inventory& inventory) { return !DcgmQuery(inventory).field(kTensor).empty(); }

// increase() extrapolates and misses a series' first step, and a GPU may be scraped twice. So each GPU's seconds are
// scaled to the time for which it was watched: by one exporter, or at the steps at which any of several had it.
std::string own_usage_query(const Inventory& inventory, const FleetSlice& slice) {
  const auto increase = [&](const std::string& metric) {
    return fmt::format("increase({}[{}s])", inventory.select(metric), slice.length);
  };
  constexpr std::string_view kKept = "state, host, model, owner_namespace, owner_pod, slurm_job";
  // Replicas of a server scrape one target; an exporter that restarts may come back as another.
  const std::string used =
      fmt::format("max by (instance, pod, uuid, {}) ({})", kKept, increase("gpuwhy_usage_seconds_total"));
  const std::string counted = increase("gpuwhy_sampled_seconds_total");

  // A counter spans a gap in its scrapes, unless dcgm-exporter is there to fill that gap.
  std::string spanning = counted;
  if (!inventory.dcgm_metrics.empty()) {
    spanning =
        fmt::format(R"q(({} unless on (uuid) label_replace(last_over_time({}[{}s]), "uuid", "$1", "UUID", "(.+)")))q",
                    counted, dcgm_activity_selector(inventory), slice.length);
  }
  const std::int64_t step = std::min(slice.step, 5 * kMinute);
  const std::string present = fmt::format("group by (uuid) ({})", inventory.select("gpuwhy_sampled_seconds_total"));
  const std::string at_most =
      fmt::format("max by (uuid) ({} or {} * count_over_time({}))", labelled(spanning, "from", "counter"), step,
                  over_steps(present, slice, step));
  const std::string watched =
      fmt::format("clamp_max(min by (uuid) ({} or {}), {})", at_most,
                  labelled(fmt::format("sum by (uuid) ({})", counted), "from", "sum"), slice.length);
  return fmt::format("sum by ({0}) (({1} > 0) * on (uuid) group_left () ({2} / sum by (uuid) ({1})))", kKept, used,
                     watched);
}

std::string dcgm_usage_query(const Inventory& inventory, const FleetSlice& slice) {
  return fmt::format("{} * sum_over_time({})", slice.step,
                     over_steps(DcgmQuery(inventory).shares(), slice, slice.step));
}

std::string health_query(const Inventory& inventory, const FleetSlice& slice) {
  std::vector<std::string> problems = dcgm_problems(inventory, slice);
  if (inventory.own) problems.push_back(any_of(own_problems(inventory, slice)));
  return any_of(problems);
}

}  // namespace gpuwhy
