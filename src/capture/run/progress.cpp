#include "capture/run/progress.hpp"

#include <algorithm>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "model/frameworks/pytorch.hpp"
#include "record/convert.hpp"

namespace gpuwhy::run {
namespace {

// Tracing costs by the launch, so a window is measured in launches. One that has few may stay open for long.
constexpr std::int64_t kEnoughLaunches = 40'000, kEnoughLaterLaunches = 20'000;
constexpr double kEnoughBusyNs = 8.0 * kSecond;
constexpr Nanoseconds kShortestSpan = 500 * kMillisecond;
constexpr Nanoseconds kEnoughSpanForPlan = 2 * kSecond;
constexpr std::int64_t kMostLaunches = 500'000;
constexpr double kMostBusyNs = 300.0 * kSecond;
// Three whole steps, and a part of one at each end.
constexpr int kLeastSteps = 5;
constexpr int kLeastOptimizerSteps = 4;    // with three whole steps between them
constexpr int kMostBuildsWithoutNews = 3;  // after those, building graphs is part of the program's work
// How long a program that runs a backward pass is given to accumulate gradients, before its first optimizer step.
constexpr Amount kLongestAccumulation{200'000, 60.0 * kSecond};

}  // namespace

int optimizer_steps_in(const record::Activity& activity, const StringPool& names) {
  return static_cast<int>(std::ranges::count_if(activity.marks, [&](const record::Mark& mark) {
    return mark.begins && pytorch::is_optimizer_step(names[mark.name]);
  }));
}

void Progress::add(const record::Activity& activity, const StringPool& names) {
  for (const record::KernelOrCopy& work : activity.work) {
    if (record::plausible(work.start, work.duration)) add(work);
  }
  for (const record::Call& call : activity.calls) {
    if (!contains(names[call.name], "GraphInstantiate")) continue;
    if (++builds_without_news_ <= kMostBuildsWithoutNews) steady_ = {};
    trains_ = false;  // its optimizer may be in the graph, where no range shows it
  }
  steady_.optimizer_steps += optimizer_steps_in(activity, names);
  const Amount& waited = steady_.amount;
  if (waited.launches >= kLongestAccumulation.launches || waited.busy_ns >= kLongestAccumulation.busy_ns) {
    lacks_optimizer_ = steady_.optimizer_steps == 0;
  }
  for (const record::Mark& mark : activity.marks) {
    if (!mark.begins || !record::names_step(names[mark.name])) continue;
    marks_steps_ = true;
    ++steady_.marked_steps;
  }
}

void Progress::add(const record::Labels& labels, const StringPool& names) {
  if (!labels.calls.empty()) steady_ = {};
  for (const record::OperatorCall& op : labels.operators)
    trains_ = trains_ || pytorch::is_autograd_node(names[op.name]);
}

void Progress::add(const record::KernelOrCopy& work) {
  const bool is_kernel = work.kind == EventKind::kernel;
  // Where shapes depend on the data, a library picks a new kernel now and then for good.
  if (is_kernel && known_.insert(work.name).second && steady_.optimizer_steps < 2) steady_ = {};
  if (steady_.amount.launches == 0) steady_.time = {work.start.ns, work.start.ns};
  for (Amount* amount : {&window_, &steady_.amount}) {
    ++amount->launches;
    amount->busy_ns += is_kernel ? static_cast<double>(work.duration) : 0;
  }
  steady_.time.end = std::max(steady_.time.end, work.start.ns);
  if (!is_kernel) return;
  if (kinds_.emplace(work.name, work.grid).second) {
    builds_without_news_ = 0;
    since_news_ = {};
  }
  ++since_news_.launches;
  since_news_.busy_ns += static_cast<double>(work.duration);
  Recurrence& kernel = steady_.kernels.try_emplace(work.name, Recurrence{steady_.time.start}).first->second;
  kernel.longest_absence = std::max(kernel.longest_absence, work.start.ns - kernel.last);
  kernel.last = std::max(kernel.last, work.start.ns);
}

void Progress::restart() {
  is_later_ = is_later_ || window_.launches > 0;
  window_ = since_news_ = {};
  kinds_.clear();
  steady_ = {};
  trains_ = false;
}

// Kernels that run once a step are absent for a step at a time. The few that are rarer, for logging, are ignored.
std::optional<Nanoseconds> Progress::step_if_at_least(int steps) const {
  if (steady_.kernels.empty()) return std::nullopt;
  if (marks_steps_) {
    if (steady_.marked_steps < steps) return std::nullopt;
    return steady_.time.length() / steady_.marked_steps;
  }
  std::vector<double> absences;
  absences.reserve(steady_.kernels.size());
  for (const auto& [name, kernel] : steady_.kernels) {
    absences.push_back(static_cast<double>(std::max(kernel.longest_absence, steady_.time.end - kernel.last)));
  }
  const auto step = static_cast<Nanoseconds>(quantile(std::move(absences), 0.9));
  return step <= steady_.time.length() / steps ? std::optional(step) : std::nullopt;
}

// Kernels that come and go with the data make a step seem longer than the optimizer shows it to be.
std::optional<Nanoseconds> Progress::step() const {
  const std::optional<Nanoseconds> step = step_if_at_least(kLeastSteps);
  if (step || marks_steps_ || steady_.optimizer_steps < 2 * kLeastOptimizerSteps) return step;
  return steady_.time.length() / steady_.optimizer_steps;
}

bool Progress::repeats(int steps) const { return steady_.time.length() >= kShortestSpan && step_if_at_least(steps); }

bool Progress::has_enough(bool brief) const {
  const bool plenty = steady_.amount.launches >= (is_later_ ? kEnoughLaterLaunches : kEnoughLaunches) ||
                      steady_.amount.busy_ns >= kEnoughBusyNs || (brief && steady_.time.length() >= kEnoughSpanForPlan);
  const bool has_optimizer = !marks_steps_ && (steady_.optimizer_steps > 0 || (trains_ && !lacks_optimizer_));
  if (has_optimizer && steady_.optimizer_steps < kLeastOptimizerSteps) return false;
  return plenty && steady_.time.length() >= kShortestSpan && step();
}

bool Progress::is_full() const { return window_.launches >= kMostLaunches || window_.busy_ns >= kMostBusyNs; }

}  // namespace gpuwhy::run
