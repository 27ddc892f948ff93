#include "import/formats/telemetry/unnamed_gpus.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/statistics.hpp"

namespace gpuwhy::telemetry {
namespace {

constexpr std::size_t kRowsToJudge = 512;
constexpr int kMostGpus = 16;
// The rows of one poll are never further apart than the first, and polls are hardly ever closer than the second.
constexpr Nanoseconds kLongestTurn = 500 * kMillisecond;
constexpr Nanoseconds kShortestPoll = 50 * kMillisecond;

}  // namespace

void UnnamedGpus::add(Row& row, std::int64_t headers) {
  if (gpus_ != 0) return pass_on(row, headers);
  held_.push_back({row, headers});
  if (held_.size() == kRowsToJudge) settle();
}

void UnnamedGpus::finish() {
  if (gpus_ == 0 && !held_.empty()) settle();
}

void UnnamedGpus::settle() {
  std::vector<double> gaps;
  for (std::size_t i = 1; i < held_.size(); ++i) {
    const std::optional<Nanoseconds>& from = held_[i - 1].row.reading.time;
    const std::optional<Nanoseconds>& to = held_[i].row.reading.time;
    if (from && to) gaps.push_back(static_cast<double>(std::abs(*to - *from)));
  }
  if (!gaps.empty()) {
    const auto long_gap = static_cast<Nanoseconds>(quantile(gaps, 1 - 0.5 / kMostGpus));
    poll_gap_ = std::clamp(long_gap / 2, held_.size() <= kMostGpus ? kShortestPoll : 1, kLongestTurn);
  }
  gpus_ = usual_burst();
  const bool unclear = gaps.empty() && held_.size() > 1 && held_.front().headers == held_.back().headers;
  if (gpus_ > 1 && may_be_ticks() && !turns_differ()) {
    log_.warnings().add(WarningId::ambiguous_gpus,
                        "{0} rows share each time, and were read as one GPU polled faster than its clock ticks; if "
                        "they are {0} GPUs, power and energy are {0} times as much. Log \"index\" too",
                        gpus_);
    gpus_ = 1;
  } else if (gpus_ > 1) {
    log_.warnings().add(WarningId::ambiguous_gpus,
                        "no column tells the GPUs apart, so the rows were read as {} GPUs in turn; log \"index\" too",
                        gpus_);
  } else if (unclear) {
    log_.warnings().add(
        WarningId::ambiguous_gpus,
        "no column tells GPUs apart, so the rows were read as one GPU; if there were more, this is their mean");
  }
  for (Held& held : held_) pass_on(held.row, held.headers);
  held_ = {};
}

// The length that nearly all bursts share, or 1.
int UnnamedGpus::usual_burst() const {
  std::vector<int> bursts{1};
  for (std::size_t i = 1; i < held_.size(); ++i) {
    const Mark before{held_[i - 1].row.reading.time, held_[i - 1].headers};
    starts_poll(before, {held_[i].row.reading.time, held_[i].headers}) ? bursts.push_back(1) : void(++bursts.back());
  }
  if (bursts.size() == 1 && !held_.front().row.reading.time) return 1;
  // The log may start or stop in the middle of a poll.
  if (bursts.size() > 1) bursts.pop_back();
  if (bursts.size() > 2) bursts.erase(bursts.begin());
  std::ranges::sort(bursts);
  const int usual = bursts[bursts.size() / 2];
  const bool steady = std::ranges::count(bursts, usual) * 10 >= std::ssize(bursts) * 8;
  return steady && usual <= kMostGpus ? usual : 1;
}

// A clock of whole seconds or minutes makes bursts too, out of one GPU's rows: one burst for each tick.
bool UnnamedGpus::may_be_ticks() const {
  Nanoseconds tick = 60 * kSecond;
  for (const Held& held : held_) {
    const std::optional<Nanoseconds>& time = held.row.reading.time;
    if (!time || *time % kSecond != 0 || held.row.who.name != held_.front().row.who.name) return false;
    if (*time % tick != 0) tick = kSecond;
  }
  std::int64_t steps = 0;
  std::int64_t ticks = 0;
  for (std::size_t i = 1; i < held_.size(); ++i) {
    const Nanoseconds step = std::abs(*held_[i].row.reading.time - *held_[i - 1].row.reading.time);
    steps += step != 0 ? 1 : 0;
    ticks += step == tick ? 1 : 0;
  }
  if (steps == 0) return log_.source() == Source::common;  // a vendor's tool lists each GPU once
  const bool header_per_burst = held_.back().headers - held_.front().headers == steps;
  return 2 * ticks > steps && !header_per_burst;
}

// Whether a row is much more like the one a whole burst earlier than like the one just before it.
bool UnnamedGpus::turns_differ() const {
  const auto burst = static_cast<std::size_t>(gpus_);
  for (const Metric metric :
       {Metric::gpu_util, Metric::power_watts, Metric::temperature_c, Metric::memory_used_bytes}) {
    double from_neighbour = 0;
    double from_own_turn = 0;
    for (std::size_t i = burst; i < held_.size(); ++i) {
      const std::optional<double>& value = held_[i].row.reading[metric];
      const std::optional<double>& neighbour = held_[i - 1].row.reading[metric];
      const std::optional<double>& own_turn = held_[i - burst].row.reading[metric];
      if (!value || !neighbour || !own_turn) continue;
      from_neighbour += std::abs(*value - *neighbour);
      from_own_turn += std::abs(*value - *own_turn);
    }
    if (from_neighbour > 2 * from_own_turn) return true;
  }
  return false;
}

bool UnnamedGpus::starts_poll(const Mark& before, const Mark& row) const {
  return before.time && row.time ? std::abs(*row.time - *before.time) >= poll_gap_ : row.headers != before.headers;
}

void UnnamedGpus::pass_on(Row& row, std::int64_t headers) {
  if (gpus_ > 1) {
    const Mark mark{row.reading.time, headers};
    turn_ = starts_poll(previous_, mark) ? 0 : (turn_ + 1) % gpus_;
    previous_ = mark;
    row.who.index = turn_;
  }
  log_.add(row);
}

}  // namespace gpuwhy::telemetry
