#include "import/formats/rocprof/dispatch_table.hpp"

#include <algorithm>
#include <cmath>

#include "import/core/timeline/tables.hpp"

namespace gpuwhy {
namespace {

constexpr Nanoseconds kLongestDispatch = 86'400 * kSecond;
constexpr double kLongestTotal = 1e17;

constexpr std::string_view kLearnMore =
    "For matrix-core and compute-unit activity and FLOPs: rocprofv3 --output-format csv --pmc GRBM_GUI_ACTIVE "
    "SQ_VALU_MFMA_BUSY_CYCLES SQ_BUSY_CU_CYCLES SQ_INSTS_VALU_MFMA_MOPS_BF16 SQ_INSTS_VALU_MFMA_MOPS_F16 -- COMMAND";
constexpr std::string_view kLearnIdleTime =
    "Counter collection runs kernels one by one. For idle time: rocprofv3 --output-format csv --kernel-trace -- "
    "COMMAND";

std::uint32_t whole(double value) { return static_cast<std::uint32_t>(std::clamp(value, 0.0, 4e9)); }

// Dispatches for which a figure is missing or doubtful.
struct Doubts {
  std::int64_t untimed = 0;
  std::int64_t needs_chip = 0;
  std::int64_t too_short = 0;
  std::int64_t flops_missing = 0;
  std::int64_t vendor_formula = 0;

  void add(const AmdMetrics& metrics, const KernelTotals& totals) {
    if (!totals.time_ns) untimed += totals.calls;
    if (metrics.needs_chip) needs_chip += totals.calls;
    if (metrics.too_short) too_short += totals.calls;
    if (metrics.flops_missing) flops_missing += totals.calls;
    if (metrics.vendor_formula) vendor_formula += totals.calls;
  }

  void report(Warnings& warnings) const {
    warnings.add_count(WarningId::missing_data,
                       "{} came without a duration: the file has no timestamps, or a spreadsheet rounded them", untimed,
                       "kernel call");
    warnings.add_count(
        WarningId::unknown_gpu,
        "{} need the number of compute units: keep agent_info.csv or sysinfo.csv beside the file, or give --gpu",
        needs_chip, "kernel call");
    warnings.add_count(WarningId::uncertain_counters,
                       "{} ran for much less time than cycles were counted, so their activity reads low", too_short,
                       "kernel call");
    warnings.add_count(
        WarningId::missing_counters,
        "{} used the matrix cores in a precision that no SQ_INSTS_VALU_MFMA_MOPS counter in the file covers",
        flops_missing, "kernel call");
    warnings.add_count(WarningId::uncertain_counters,
                       "{} came with MfmaUtil alone, which some ROCm versions get wrong by 4 or 8 times; "
                       "collect SQ_VALU_MFMA_BUSY_CYCLES and GRBM_GUI_ACTIVE",
                       vendor_formula, "kernel call");
  }
};

}  // namespace

Geometry amd_geometry(double work_items, double workgroup_size, double registers, double shared_bytes) {
  Geometry geometry{.registers = whole(registers), .shared_bytes = whole(shared_bytes)};
  geometry.block[0] = whole(workgroup_size);
  geometry.grid[0] = workgroup_size >= 1 ? whole(std::ceil(work_items / workgroup_size)) : 0;
  return geometry;
}

AmdCounts DispatchTable::Kind::means() const {
  AmdCounts counts{.duration_ns = duration_ns.value()};
  for (std::size_t i = 0; i < counters.size(); ++i) counts.values[i] = counters[i].value();
  return counts;
}

void DispatchTable::select(const Dispatch& dispatch) {
  auto agent = agents_.find(dispatch.agent);
  if (agent == agents_.end()) agent = agents_.emplace(dispatch.agent, Kinds{}).first;
  kind_ = &agent->second[{recording_.names.intern(dispatch.kernel), dispatch.geometry}];
  const auto [entry, added] = passes_.try_emplace({kind_, dispatch.process, dispatch.id});
  pass_ = &entry->second;
  if (added) kind_->calls = std::max(kind_->calls, ++kind_->calls_in_run);
  if (!added && pass_->time == dispatch.time) return;

  *pass_ = {.time = dispatch.time};
  const auto time = dispatch.time;
  if (time && time->start >= 0 && time->end > time->start && time->length() < kLongestDispatch) {
    pass_->timed = true;
    kind_->duration_ns.add(static_cast<double>(time->length()));
  }
}

void DispatchTable::count(std::size_t counter, double value) {
  constexpr double kLeastCyclesPerNs = 0.05;
  constexpr double kSlackNs = kMillisecond;  // for counting to start and stop
  const auto ns = static_cast<double>(pass_->timed ? pass_->time->length() : kLongestDispatch);
  if (!(value >= 0 && value <= most_counted(counter, ns + kSlackNs))) {
    screen_.count("counter");
    return;
  }
  if (pass_->timed && counts_clock(counter) && value > 0 && value < kLeastCyclesPerNs * (ns - kSlackNs)) {
    // Either may be the wrong one.
    kind_->duration_ns.sum -= ns;
    --kind_->duration_ns.weight;
    pass_->timed = false;
    screen_.count("duration or cycles");
    return;
  }
  kind_->counters[counter].sum += value;
  if (!pass_->counted[counter]) ++kind_->counters[counter].weight;
  pass_->counted[counter] = true;
}

void DispatchTable::start_rerun() {
  passes_.clear();
  for (auto& agent : agents_) {
    for (auto& entry : agent.second) entry.second.calls_in_run = 0;
  }
}

Recording DispatchTable::finish(const std::function<AmdGpu(std::string_view)>& describe) && {
  GeometryTable geometries(recording_);
  Doubts doubts;
  bool has_activity = false;
  for (const auto& [agent, kinds] : agents_) {
    const AmdGpu described = describe(agent);
    const auto longest =
        std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second.duration_ns.value(); });
    const AmdChip chip = describe_chip(described, longest->second.means());
    Gpu& gpu = recording_.gpus.emplace_back();
    gpu.device = described.device;

    for (const auto& [key, kind] : kinds) {
      KernelTotals totals{.name = key.first, .calls = kind.calls};
      if (key.second.blocks() > 0) totals.geometry = geometries.intern(key.second);
      if (const auto ns = kind.duration_ns.value()) {
        totals.time_ns = std::llround(std::min(*ns * kind.calls, kLongestTotal));
      }
      const AmdMetrics metrics = apply_amd_formulas(kind.means(), chip);
      if (metrics.counters != KernelCounters{}) totals.counters = metrics.counters;
      has_activity = has_activity || metrics.counters.tensor_active;
      doubts.add(metrics, totals);
      gpu.kernel_totals.push_back(totals);
    }
  }
  screen_.warn(recording_.warnings);
  doubts.report(recording_.warnings);
  recording_.kind = SourceKind::kernel_table;
  recording_.learn_more = has_activity ? kLearnIdleTime : kLearnMore;
  return std::move(recording_);
}

}  // namespace gpuwhy
