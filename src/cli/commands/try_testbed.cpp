#include "cli/commands/try_testbed.hpp"

#include "analysis/trials/switches.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/clock.hpp"
#include "present/trials/tryout.hpp"

namespace gpuwhy {
namespace {

// Tracing stretches a step, but no further than this. Outside of it, the trace's step is another than the agent's.
constexpr double kLeastStretch = 0.9, kMostStretch = 3;

std::optional<Report> report_on(const std::string& recording, bool whole, std::optional<double> step_ns) {
  try {
    const std::vector<Recording> recordings = import_paths({recording}, {});
    Report report = analyze(recordings, {});
    if (report.gpus.empty() || !report.gpus[report.main_gpu].timeline) return std::nullopt;
    const GpuReport& gpu = report.gpus[report.main_gpu];
    if (!whole && gpu.steps() < kFewestTimedSteps) return std::nullopt;
    const double stretch = step_ns && gpu.steps() > 0 ? gpu.step_ns() / *step_ns : 0;
    if (stretch < kLeastStretch || stretch > kMostStretch) return report;
    return analyze(recordings, {.step_ms = *step_ns / kMillisecond});
  } catch (const Error&) {
    return std::nullopt;  // the program used no GPU
  }
}

}  // namespace

HostTestbed::HostTestbed(std::vector<std::string> command, bool has_gpu)
    : command_(std::move(command)), has_gpu_(has_gpu), start_(steady_time()) {}

double HostTestbed::seconds() const { return static_cast<double>(steady_time() - start_) / kSecond; }

void HostTestbed::tell(const std::string& text) const {
  const auto passed = static_cast<std::int64_t>(seconds());
  fmt::print(stderr, "{:>3}:{:02}  {}\n", passed / 60, passed % 60, printable(text));
}

void HostTestbed::judged(const Trial& trial) { tell("  " + judged_text(trial)); }

RunResult HostTestbed::run(const RunOrder& order) {
  using trial::Tracing;
  tell(starting_text(order));
  const auto at = [this](double seconds) {
    return start_ + static_cast<Nanoseconds>(std::min(seconds, 1e9) * kSecond);
  };
  const bool only_plans = order.purpose == Purpose::plan;
  RunResult result;
  result.run = trial::run_trial(
      {.command = command_,
       .agent = {named(order.actions), order.purpose == Purpose::other_seeds, order.calls_are_steps},
       // Even a run that is never traced has the idle tracer in it, so that all are alike.
       .tracing = !has_gpu_    ? Tracing::never
                  : only_plans ? Tracing::instead_of_timing
                               : Tracing::after_timing,
       .timed_by = at(only_plans ? order.traced_by_s : order.timed_by_s),
       .traced_by = at(order.traced_by_s),
       .more_steps = more_steps,
       .wants_trace =
           [&](const ProgramRun& run) {
             const bool wanted = order.wants_plan && order.wants_plan(run);
             if (wanted) tell("  tracing it, for its plan");
             return wanted;
           },
       .traced =
           [&](const ProgramRun& run, const std::string& recording, bool whole) {
             const std::optional<StepTime> time = step_time(run);
             result.report = report_on(recording, whole, only_plans || !time ? order.step_ns : time->ns);
           }},
      interruption_);
  const bool is_baseline =
      order.purpose == Purpose::baseline || order.purpose == Purpose::noise || order.purpose == Purpose::drift;
  if (const std::optional<StepTime> time = step_time(result.run); time && is_baseline) {
    tell(fmt::format("  {} a step", format_duration(time->ns)));
  }
  return result;
}

}  // namespace gpuwhy
