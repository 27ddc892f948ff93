#include "analysis/counters/running_process.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace gpuwhy {
namespace {

// The samples between two context switches, which all belong to one process.
struct Turn {
  std::size_t first = 0;
  std::size_t last = 0;
  bool opens_burst = false;
  bool ours = false;     // a traced event starts or ends in it
  bool covered = false;  // it lies inside a traced event
};

class EventIndex {
 public:
  explicit EventIndex(std::span<const Interval> events) : events_(events) {
    for (const Interval& event : events) {
      edges_.insert(edges_.end(), {event.start, event.end});
      reach_.push_back(reach_.empty() ? event.end : std::max(reach_.back(), event.end));
    }
    std::ranges::sort(edges_);
  }

  bool has_edge_in(Interval time) const {
    const auto edge = std::upper_bound(edges_.begin(), edges_.end(), time.start);
    return edge != edges_.end() && *edge < time.end;
  }
  bool covers(Interval time) const {
    const auto later =
        std::ranges::partition_point(events_, [&](const Interval& event) { return event.start <= time.start; });
    return later != events_.begin() && reach_[later - events_.begin() - 1] >= time.end;
  }

 private:
  std::span<const Interval> events_;
  std::vector<Nanoseconds> edges_;
  std::vector<Nanoseconds> reach_;  // the latest end so far
};

bool switches(const CounterSample* sample) { return sample->context_switch_cycles.value_or(0) > 0; }

// A few samples missing do not end a burst; a pause long enough to hide a whole turn does.
bool after_pause(std::span<const CounterSample* const> samples, std::size_t i) {
  constexpr Nanoseconds kShortestTurn = kMillisecond / 2;
  return i == 0 || samples[i]->start - samples[i - 1]->end > kShortestTurn;
}

std::vector<Turn> find_turns(std::span<const CounterSample* const> samples, const EventIndex& events) {
  std::vector<Turn> turns;
  bool new_burst = true;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    new_burst = new_burst || after_pause(samples, i);
    if (switches(samples[i])) continue;
    if (new_burst || switches(samples[i - 1])) turns.push_back({.first = i, .opens_burst = new_burst});
    turns.back().last = i;
    new_burst = false;
  }
  for (Turn& turn : turns) {
    const Interval time{samples[turn.first]->start, samples[turn.last]->end};
    turn.ours = events.has_edge_in(time);
    turn.covered = events.covers(time);
  }
  return turns;
}

// The scheduler goes round the processes, so the traced one has every n-th turn. A kernel longer than a turn hides some
// of ours, so n is what divides all the common distances between two of them.
std::size_t turns_per_round(const std::vector<Turn>& turns) {
  std::map<std::size_t, std::size_t> distances;
  std::size_t total = 0;
  std::size_t since_ours = 0;  // 0 until one of ours is seen in this burst
  for (const Turn& turn : turns) {
    if (turn.opens_burst) since_ours = 0;
    if (turn.ours && since_ours > 0) {
      ++distances[since_ours];
      ++total;
    }
    if (turn.ours) since_ours = 0;
    if (turn.ours || since_ours > 0) ++since_ours;
  }
  std::size_t round = 0;
  for (const auto& [distance, count] : distances) {
    if (count * 6 >= total) round = std::gcd(round, distance);
  }
  return round == 0 ? 2 : round;
}

// Which of a burst's turns are the traced process's.
std::vector<bool> own_turns(std::span<const Turn> burst, std::size_t round) {
  const auto first_ours = std::ranges::find_if(burst, [](const Turn& turn) { return turn.ours; });
  std::size_t anchor = first_ours == burst.end() ? 0 : first_ours - burst.begin();
  std::vector<bool> own;
  for (std::size_t i = 0; i < burst.size(); ++i) {
    if (burst[i].ours) anchor = i;
    const std::size_t distance = std::max(i, anchor) - std::min(i, anchor);
    own.push_back(burst[i].ours || (burst[i].covered && distance % round == 0));
  }
  return own;
}

bool is_busy(const CounterSample& sample) {
  return sample.engine_active ? *sample.engine_active > 0.5F : sample.sm_active.value_or(0) > 0;
}

}  // namespace

std::vector<RunningProcess> find_running_processes(std::span<const CounterSample* const> samples,
                                                   std::span<const Interval> events) {
  std::vector<RunningProcess> running(samples.size(), RunningProcess::traced);
  if (std::ranges::none_of(samples, switches)) return running;

  const std::vector<Turn> turns = find_turns(samples, EventIndex(events));
  const std::size_t round = turns_per_round(turns);
  for (auto first = turns.begin(); first != turns.end();) {
    const auto end = std::find_if(first + 1, turns.end(), [](const Turn& turn) { return turn.opens_burst; });
    const std::span burst(&*first, static_cast<std::size_t>(end - first));
    const std::vector<bool> own = own_turns(burst, round);
    for (std::size_t turn = 0; turn < burst.size(); ++turn) {
      if (own[turn]) continue;
      for (std::size_t i = burst[turn].first; i <= burst[turn].last; ++i) {
        if (is_busy(*samples[i])) running[i] = RunningProcess::other;
      }
    }
    first = end;
  }
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (switches(samples[i])) running[i] = RunningProcess::switching;
  }
  return running;
}

}  // namespace gpuwhy
