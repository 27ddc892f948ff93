#include "cli/live/survey.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "analysis/fleet/possible.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace gpuwhy {
namespace {

constexpr int kMostFailuresInARow = 3;          // slices; more would only mean waiting out more timeouts
constexpr std::int64_t kLookBackSeconds = 300;  // a query still sees a series that ended this long ago
constexpr std::size_t kMostServerWarnings = 10;
constexpr std::size_t kLongestServerWarning = 300;

// One kind of query, slice after slice.
struct Attempts {
  int failures_in_a_row = 0;
  std::optional<Error> failure;

  // False if it failed, or has been given up.
  bool make(const std::function<void()>& ask) {
    if (failures_in_a_row >= kMostFailuresInARow) return false;
    try {
      ask();
      failures_in_a_row = 0;
    } catch (const Error& error) {
      failure = error;
      ++failures_in_a_row;
    }
    return failures_in_a_row == 0;
  }
};

class Survey {
 public:
  Survey(PrometheusClient& client, const SurveyOptions& options)
      : client_(client), options_(options), inventory_{options.matchers}, usage_(options.grouping) {}

  FleetReport run(const Prices& prices) {
    for (const FleetSlice& slice : slices_of(options_.window, take_inventory())) {
      const bool answered = usage_attempts_.make([&] { ask_usage(slice); });
      if (!answered) missed_seconds_ += slice.length;
      if (!answered || !health_attempts_.make([&] { ask_health(slice); })) health_whole_ = false;
    }
    FleetReport report{.window = options_.window,
                       .waste = usage_.waste(prices),
                       .falsely_busy_inferred = usage_.has_dcgm() && !dcgm_has_sm_activity(inventory_),
                       .unhealthy = health_.unhealthy(static_cast<double>(options_.window.length)),
                       .health = health_coverage(),
                       .missing_seconds = missed_seconds_,
                       .gaps = gaps()};
    add_warnings(report.waste.warnings);
    if (report.waste.fleet.total().hours > 0) return report;
    if (usage_attempts_.failure) throw Error(*usage_attempts_.failure);
    if (!report.gaps.empty()) {
      throw Error("the GPU-hours of that time are unknown: " + join(report.gaps, "; "),
                  "check the server and its stores, and try again", Exit::unavailable);
    }
    throw Error("the server has no GPU metrics for that time",
                "check --since, --until and --label, and that it scrapes gpuwhy serve or dcgm-exporter;\n"
                "if it began minutes ago, give a short --since",
                Exit::unavailable);
  }

 private:
  PromAnswer noted(PromAnswer answer) {
    marked_partial_ |= answer.marked_partial;
    for (const std::string& warning : answer.warnings) server_warnings_.insert(shorten(warning, kLongestServerWarning));
    return answer;
  }

  std::vector<std::string> values(const std::string& label, const std::string& selector) {
    const FleetSlice& window = options_.window;
    PromAnswer answer =
        noted(client_.label_values(label, selector, window.end - window.length - kLookBackSeconds, window.end));
    inventory_whole_ &= answer.whole();
    return std::move(answer.values);
  }

  // Returns the number of GPUs.
  std::size_t take_inventory() {
    own_gpus_ = values("uuid", inventory_.select("gpuwhy_sampled_seconds_total")).size();
    inventory_.own = own_gpus_ > 0;
    const std::string activity = dcgm_activity_selector(inventory_);
    dcgm_gpus_ = values("UUID", activity).size() + values("uuid", activity).size();
    if (dcgm_gpus_ == 0) return own_gpus_;
    const std::vector<std::string> names =
        values("__name__", inventory_.select("", R"(__name__=~"DCGM_FI_.+|DCGM_EXP_XID_.+")"));
    inventory_.dcgm_metrics = {names.begin(), names.end()};
    inventory_.dcgm_models = values("modelName", activity);
    inventory_.dcgm_mig = !values("GPU_I_ID", activity).empty();
    return std::max(own_gpus_, dcgm_gpus_);  // they are often the same GPUs
  }

  PromAnswer ask(const std::string& query, const FleetSlice& slice) {
    if (query.empty()) return {};
    if (options_.show_queries) print_notice(fmt::format("at {}: {}", slice.end, query));
    return noted(client_.query(query, slice.end));
  }

  // A slice counts whole or not at all.
  void ask_usage(const FleetSlice& slice) {
    PromAnswer own = ask(inventory_.own ? own_usage_query(inventory_, slice) : "", slice);
    PromAnswer dcgm = ask(inventory_.dcgm_metrics.empty() ? "" : dcgm_usage_query(inventory_, slice), slice);
    const auto known = [&](std::size_t gpus) { return inventory_whole_ ? std::optional(gpus) : std::nullopt; };
    impossible_values_ += drop_impossible_usage(own.samples, slice, known(own_gpus_));
    impossible_values_ += drop_impossible_usage(dcgm.samples, slice, known(dcgm_gpus_));
    usage_.add_dcgm(dcgm.samples);
    usage_.add_own(own.samples);
  }

  void ask_health(const FleetSlice& slice) {
    PromAnswer answer = ask(health_query(inventory_, slice), slice);
    const std::int64_t impossible = drop_impossible_health(answer.samples, slice);
    impossible_values_ += impossible;
    health_whole_ &= answer.whole() && impossible == 0;
    health_.add(answer.samples);
  }

  HealthCoverage health_coverage() const {
    if (!health_whole_ || !inventory_whole_) return HealthCoverage::partial;
    return health_query(inventory_, options_.window).empty() ? HealthCoverage::no_metrics : HealthCoverage::whole;
  }

  std::string impossible_values() const {
    return fmt::format("left out {} that cannot be true: negative, not a number, or more time than the GPUs had",
                       format_count(impossible_values_, "value"));
  }

  void add_warnings(Warnings& warnings) const {
    if (usage_.has_own_unmeasured() && dcgm_has_tensor_activity(inventory_)) {
      warnings.add(WarningId::missing_counters,
                   "serve has no tensor counter on some GPUs, and dcgm-exporter may; to read it alone, give --label "
                   "job=ITS_JOB");
    }
    if (impossible_values_ > 0) warnings.add({WarningId::damaged_data, impossible_values()});
    if (marked_partial_ || !server_warnings_.empty()) {
      warnings.add(WarningId::server_warning, "the server did not vouch for all of its answers, so totals may be low");
    }
    if (usage_attempts_.failure || health_attempts_.failure) {
      const Error& error = usage_attempts_.failure ? *usage_attempts_.failure : *health_attempts_.failure;
      warnings.add(WarningId::missing_data, "some queries failed; {}", error.remedy());
    }
  }

  std::vector<std::string> gaps() const {
    std::vector<std::string> gaps;
    if (usage_attempts_.failure) {
      gaps.push_back(fmt::format("{} of the window is missing, because {}",
                                 format_duration(static_cast<double>(missed_seconds_) * 1e9),
                                 usage_attempts_.failure->what()));
    }
    if (health_attempts_.failure) {
      gaps.push_back(fmt::format("unhealthy GPUs may be missing, because {}", health_attempts_.failure->what()));
    }
    if (impossible_values_ > 0) gaps.push_back(impossible_values());
    if (marked_partial_) gaps.emplace_back("the server says that it answered from only a part of its data");
    std::size_t listed = 0;
    for (const std::string& warning : server_warnings_) {
      if (listed++ < kMostServerWarnings) gaps.push_back("the server warns: " + warning);
    }
    if (listed > kMostServerWarnings) {
      gaps.push_back("the server gave " + format_count(listed - kMostServerWarnings, "more warning"));
    }
    return gaps;
  }

  PrometheusClient& client_;
  const SurveyOptions& options_;
  Inventory inventory_;
  std::size_t own_gpus_ = 0, dcgm_gpus_ = 0;
  WasteTally usage_;
  HealthTally health_;
  Attempts usage_attempts_, health_attempts_;
  bool inventory_whole_ = true, health_whole_ = true;
  std::int64_t missed_seconds_ = 0;
  std::int64_t impossible_values_ = 0;
  bool marked_partial_ = false;
  std::set<std::string> server_warnings_;
};

}  // namespace

FleetReport survey_fleet(PrometheusClient& client, const SurveyOptions& options, const Prices& prices) {
  return Survey(client, options).run(prices);
}

}  // namespace gpuwhy
