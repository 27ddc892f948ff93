#include "capture/run/schedule.hpp"

#include <algorithm>
#include <utility>

namespace gpuwhy::run {
namespace {

constexpr Nanoseconds kFirstPeriod = 32 * kSecond;
constexpr int kMostDoublings = 11;  // to 18 hours
constexpr int kMostStages = 6;

}  // namespace

Schedule::Schedule(const WindowOptions& options, Nanoseconds now)
    : options_(options), next_opening_(now + options.delay.value_or(0)) {
  advance(now, false);
}

void Schedule::add(std::uint32_t process, const record::Activity& activity, const StringPool& names, Nanoseconds now) {
  processes_[process].add(activity, names);
  label_needs_[process].add(activity, names);
  if (!first_work_ && !activity.work.empty()) first_work_ = now;
}

void Schedule::request() {
  open();
  requested_ = true;
}

void Schedule::note_new_stage() {
  if (closed_ > 0 && !tracing_ && ++stages_ <= kMostStages) open();
}

void Schedule::advance(Nanoseconds now, bool hold) {
  if (tracing_ && is_done(now, hold)) close(now);
  if (next_opening_ && now >= *next_opening_) {
    next_opening_.reset();
    if (!tracing_) open();
  }
}

std::optional<Nanoseconds> Schedule::take_step() { return std::exchange(step_, std::nullopt); }

void Schedule::open() {
  tracing_ = true;
  ever_opened_ = true;
  requested_ = false;
  first_work_.reset();
  step_.reset();
  for (auto& [process, progress] : processes_) progress.restart();
  label_needs_.clear();
}

bool Schedule::labelling(std::uint32_t process) const {
  const auto need = label_needs_.find(process);
  return need == label_needs_.end() || need->second.wanted();
}

// Windows open at multiples of a period that doubles, so the nodes of a job trace together without talking.
void Schedule::close(Nanoseconds now) {
  tracing_ = false;
  if (const Progress* progress = busiest()) step_ = progress->step();
  if (next_opening_ || options_.duration) return;  // this one came out of turn
  const Nanoseconds period = kFirstPeriod << std::min(closed_++, kMostDoublings);
  next_opening_ = ((now + period / 2) / period + 1) * period;
}

const Progress* Schedule::busiest() const {
  const auto less_busy = [](const auto& a, const auto& b) { return a.second.busy_ns() < b.second.busy_ns(); };
  return processes_.empty() ? nullptr : &std::ranges::max_element(processes_, less_busy)->second;
}

bool Schedule::is_done(Nanoseconds now, bool hold) const {
  if (options_.trace_all && !next_opening_) return false;
  if (options_.duration) return first_work_ && now - *first_work_ >= *options_.duration;
  if (std::ranges::any_of(processes_, [](const auto& entry) { return entry.second.is_full(); })) {
    return true;
  }
  return !hold && !processes_.empty() && busiest()->has_enough(options_.one_for_plan);
}

}  // namespace gpuwhy::run
