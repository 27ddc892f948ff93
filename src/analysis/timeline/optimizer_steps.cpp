// A step ends with the optimizer's, however many batches went into it. A program may have several optimizers, which
// run one after the other or, as in a GAN, each after its own part of the step.
#include <algorithm>

#include "analysis/timeline/window.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostOptimizers = 4;
constexpr double kCountTolerance = 0.1;

struct Update {
  Nanoseconds end = 0;
  std::size_t launches = 0;  // since the one before ended
};

std::vector<Update> updates_of(const Timeline& timeline) {
  std::vector<Interval> ranges;
  std::vector<std::optional<bool>> is_step(timeline.recording().names.size());
  for (const HostRange& range : timeline.host().timed_ranges()) {
    if (!is_step[range.name]) is_step[range.name] = pytorch::is_optimizer_step(timeline.name(range.name));
    if (*is_step[range.name]) ranges.push_back({range.start, range.end});
  }
  if (ranges.size() < 2) return {};
  std::ranges::sort(ranges, {}, &Interval::start);
  std::vector<Nanoseconds> launches(timeline.size());
  for (Index i = 0; i < timeline.size(); ++i) launches[i] = timeline.issued_at(timeline[i]);
  std::ranges::sort(launches);
  const auto before = [&](Nanoseconds time) { return std::ranges::lower_bound(launches, time) - launches.begin(); };

  std::vector<Update> updates;
  for (const Interval& range : ranges) {
    const Nanoseconds last = updates.empty() ? range.start : updates.back().end;
    if (range.end <= last) continue;  // one optimizer wraps another
    updates.push_back({range.end, static_cast<std::size_t>(before(range.end) - before(last))});
  }
  return updates;
}

// Whether most updates have as many launches as the one that many before them.
bool repeat_every(std::span<const Update> updates, std::size_t period) {
  std::size_t alike = 0;
  for (std::size_t i = period; i < updates.size(); ++i) {
    const auto [fewer, more] = std::minmax(updates[i].launches, updates[i - period].launches);
    alike += static_cast<double>(more - fewer) <= kCountTolerance * static_cast<double>(more) ? 1 : 0;
  }
  return updates.size() > period && 4 * alike >= 3 * (updates.size() - period);
}

}  // namespace

std::vector<Interval> optimizer_marks(const Timeline& timeline) {
  const std::vector<Update> updates = updates_of(timeline);
  if (updates.size() < 2) return {};
  const std::span<const Update> whole = std::span(updates).subspan(1);
  std::size_t period = 1;
  while (period <= kMostOptimizers && !repeat_every(whole, period)) ++period;
  if (period > kMostOptimizers) period = 1;
  // A step begins with its largest part.
  const std::span<const Update> last = whole.last(period);
  const std::size_t largest = &*std::ranges::max_element(last, {}, &Update::launches) - updates.data();
  std::vector<Interval> marks;
  for (std::size_t i = (largest - 1) % period; i + period < updates.size(); i += period) {
    marks.push_back({updates[i].end, updates[i + period].end});
  }
  return marks;
}

}  // namespace gpuwhy
