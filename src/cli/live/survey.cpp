#include "cli/live/survey.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "cli/command.hpp"

namespace gpuwhy {
namespace {

constexpr int kMostFailuresInARow = 3;  // slices; more would only mean waiting out more timeouts

class Survey {
 public:
  Survey(PrometheusClient& client, const SurveyOptions& options)
      : client_(client), options_(options), inventory_{options.matchers}, usage_(options.grouping) {}

  FleetReport run(const Prices& prices) {
    int failures_in_a_row = 0;
    for (const FleetSlice& slice : slices_of(options_.window, take_inventory())) {
      const bool answered = failures_in_a_row < kMostFailuresInARow && ask_about(slice);
      failures_in_a_row = answered ? 0 : failures_in_a_row + 1;
      if (!answered) missed_seconds_ += slice.length;
    }
    FleetReport report{options_.window, usage_.waste(prices), usage_.has_dcgm() && !dcgm_has_sm_activity(inventory_),
                       health_.unhealthy(static_cast<double>(options_.window.length)), gaps()};
    if (usage_.has_own_unmeasured() && dcgm_has_tensor_activity(inventory_)) {
      report.waste.warnings.add(
          WarningId::missing_counters,
          "serve has no tensor counter on some GPUs, and dcgm-exporter may; to read it alone, give --label "
          "job=ITS_JOB");
    }
    if (report.waste.fleet.total().hours > 0) return report;
    if (usage_failure_) throw Error(*usage_failure_);
    throw Error("the server has no GPU metrics for that time",
                "check --since, --until and --label, and that it scrapes gpuwhy serve or dcgm-exporter;\n"
                "if it began minutes ago, give a short --since",
                Exit::unavailable);
  }

 private:
  std::vector<std::string> values(const std::string& label, const std::string& selector) {
    const FleetSlice& window = options_.window;
    return client_.label_values(label, selector, window.end - window.length, window.end);
  }

  // Returns the number of GPUs.
  std::size_t take_inventory() {
    const std::size_t own = values("uuid", inventory_.select("gpuwhy_sampled_seconds_total")).size();
    inventory_.own = own > 0;
    const std::string activity = dcgm_activity_selector(inventory_);
    const std::size_t dcgm = values("UUID", activity).size() + values("uuid", activity).size();
    if (dcgm == 0) return own;
    const std::vector<std::string> names = values("__name__", inventory_.select("", R"(__name__=~"DCGM_FI_.+")"));
    inventory_.dcgm_metrics = {names.begin(), names.end()};
    inventory_.dcgm_models = values("modelName", activity);
    inventory_.dcgm_mig = !values("GPU_I_ID", activity).empty();
    return std::max(own, dcgm);  // they are often the same GPUs
  }

  std::vector<PromSample> ask(const std::string& query, const FleetSlice& slice) {
    if (query.empty()) return {};
    if (options_.show_queries) print_notice(fmt::format("at {}: {}", slice.end, query));
    return client_.query(query, slice.end);
  }

  // A slice counts whole or not at all.
  bool ask_about(const FleetSlice& slice) {
    try {
      const auto own = ask(inventory_.own ? own_usage_query(inventory_, slice) : "", slice);
      usage_.add_dcgm(ask(inventory_.dcgm_metrics.empty() ? "" : dcgm_usage_query(inventory_, slice), slice));
      usage_.add_own(own);
    } catch (const Error& error) {
      usage_failure_ = error;
      return false;
    }
    try {
      health_.add(ask(health_query(inventory_, slice), slice));
    } catch (const Error& error) {
      health_failure_ = error;
    }
    return true;
  }

  std::vector<std::string> gaps() const {
    std::vector<std::string> gaps;
    if (usage_failure_) {
      gaps.push_back(fmt::format("{} of the window is missing, because {}",
                                 format_duration(static_cast<double>(missed_seconds_) * 1e9), usage_failure_->what()));
    }
    if (health_failure_)
      gaps.push_back(fmt::format("unhealthy GPUs may be missing, because {}", health_failure_->what()));
    for (const std::string& warning : client_.warnings()) gaps.push_back("the server warns: " + warning);
    return gaps;
  }

  PrometheusClient& client_;
  const SurveyOptions& options_;
  Inventory inventory_;
  WasteTally usage_;
  HealthTally health_;
  std::int64_t missed_seconds_ = 0;
  std::optional<Error> usage_failure_;
  std::optional<Error> health_failure_;
};

}  // namespace

FleetReport survey_fleet(PrometheusClient& client, const SurveyOptions& options, const Prices& prices) {
  return Survey(client, options).run(prices);
}

}  // namespace gpuwhy
