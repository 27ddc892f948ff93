#include "analysis/account/phases.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "analysis/account/account.hpp"
#include "analysis/account/roofline.hpp"

namespace gpuwhy {
namespace {

constexpr double kLeastCounted = 0.5;
constexpr double kMostOfOthers = 0.05;

struct PhaseSums {
  PhaseRow row;
  struct Share {
    double time_ns = 0, own_ns = 0, calls = 0;
  };
  std::map<Index, Share> works;
  Ledger idle;
  Nanoseconds length_ns = 0;
  double paces = 0, squared_paces = 0;  // of each step's time for a token
  double sampled_bytes = 0, sampled_busy_ns = 0;
};

Nanoseconds overlap_of(Interval a, Interval b) {
  return std::max<Nanoseconds>(std::min(a.end, b.end) - std::max(a.start, b.start), 0);
}

class PhaseCounter {
 public:
  explicit PhaseCounter(const Account& account) : account_(account), iterations_(account.window.iterations) {}

  std::vector<PhaseRow> run() && {
    for (const Iteration& iteration : iterations_) add_step(iteration);
    add_events();
    for (const Gap& gap : account_.sweep.gaps) add_gap(gap);
    add_samples();
    add_paces();
    std::vector<PhaseRow> rows;
    for (auto& [key, sums] : phases_) {
      fill_ledger(sums);
      fill_work(sums);
      rows.push_back(sums.row);
    }
    return rows;
  }

 private:
  PhaseSums& sums_of(const Iteration& iteration) { return phases_[{iteration.batch.phase, iteration.batch.requests}]; }

  void add_step(const Iteration& iteration) {
    const Batch& batch = iteration.batch;
    PhaseSums& sums = sums_of(iteration);
    PhaseRow& row = sums.row;
    if (row.steps++ == 0) row = {.phase = batch.phase, .batch = batch.requests, .steps = 1, .tokens = 0};
    constexpr std::int64_t kMostTokens = std::int64_t{1} << 62;
    row.tokens = batch.tokens && row.tokens && row.tokens < kMostTokens ? std::optional(*row.tokens + *batch.tokens)
                                                                        : std::nullopt;
    sums.length_ns += account_.window.overlap(iteration.time);
  }

  void add_events() {
    const Timeline& timeline = account_.timeline;
    for (Index i = 0; i < timeline.size(); ++i) {
      const GpuEvent& event = timeline[i];
      const Index work = account_.work_table.work_of[i];
      const Iteration* iteration = work == kNone ? nullptr : iteration_at(iterations_, event.start);
      if (iteration == nullptr) continue;
      PhaseSums::Share& share = sums_of(*iteration).works[work];
      share.time_ns += static_cast<double>(event.end - event.start);
      share.own_ns += account_.sweep.own_ns[i];
      const Part& main = account_.works()[work].parts[0];
      share.calls += event.name == main.name && event.geometry == main.geometry ? 1 : 0;
    }
  }

  // A gap may reach from one step into the next.
  void add_gap(const Gap& gap) {
    const bool rest = is_rest(account_, gap);
    auto at = std::ranges::partition_point(iterations_, [&](auto& each) { return each.time.end <= gap.time.start; });
    for (; at != iterations_.end() && at->time.start < gap.time.end; ++at) {
      PhaseSums& sums = sums_of(*at);
      const Interval part{std::max(gap.time.start, at->time.start), std::min(gap.time.end, at->time.end)};
      if (rest) {
        sums.length_ns -= part.length();
        rests_ns_[at - iterations_.begin()] += part.length();
        continue;
      }
      sums.idle[gap.line()] += part.length();
      sums.row.between_steps_ns += part.length() - overlap_of(part, at->issued);
    }
  }

  void add_paces() {
    for (std::size_t i = 0; i < iterations_.size(); ++i) {
      const Iteration& step = iterations_[i];
      const double pace = static_cast<double>(step.time.length() - rests_ns_[i]) /
                          static_cast<double>(std::max<std::int64_t>(step.batch.tokens.value_or(1), 1));
      sums_of(step).paces += pace;
      sums_of(step).squared_paces += pace * pace;
    }
    for (auto& [key, sums] : phases_) {
      const auto steps = static_cast<double>(sums.row.steps);
      const double mean = sums.paces / steps, squares = std::max(sums.squared_paces - steps * mean * mean, 0.0);
      if (steps > 1 && mean > 0) sums.row.unevenness = std::sqrt(squares / (steps - 1)) / mean;
    }
  }

  // Samples cover some of the steps, and the bytes for each busy nanosecond of those are taken to hold for the rest.
  void add_samples() {
    if (account_.attribution.others && account_.attribution.others->share > kMostOfOthers) return;
    const std::vector<Gap>& gaps = account_.sweep.gaps;
    for (const CounterSample& sample : account_.timeline.gpu().counters) {
      const Interval time{sample.start, sample.end};
      const std::optional<double> gbps = sample.dram_gbps();
      const Iteration* iteration = gbps ? iteration_at(iterations_, std::midpoint(time.start, time.end)) : nullptr;
      if (iteration == nullptr || time.length() > iteration->time.length()) continue;
      Nanoseconds busy_ns = time.length();
      auto gap = std::ranges::partition_point(gaps, [&](const Gap& each) { return each.time.end <= time.start; });
      for (; gap != gaps.end() && gap->time.start < time.end; ++gap) busy_ns -= overlap_of(gap->time, time);
      sums_of(*iteration).sampled_bytes += *gbps * static_cast<double>(time.length());
      sums_of(*iteration).sampled_busy_ns += static_cast<double>(busy_ns);
    }
  }

  // The account took a tracer's overhead and other processes' turns out of its gaps, and each phase bears its share.
  void fill_ledger(PhaseSums& sums) const {
    std::array<double, kLineCount> lines{};
    for (const auto& [position, share] : sums.works) {
      const Work& work = account_.works()[position];
      for (std::size_t i = 0; i < kLineCount && work.own_ns() > 0; ++i)
        lines[i] += static_cast<double>(work.ledger.ns[i]) * share.own_ns / work.own_ns();
    }
    Ledger& ledger = sums.row.ledger;
    const double all = std::accumulate(lines.begin(), lines.end(), 0.0);
    const auto busy_ns = static_cast<double>(sums.length_ns - sums.idle.total());
    double reached = 0;
    for (std::size_t i = 0; i < kLineCount && all > 0; ++i) {
      reached += lines[i];
      ledger.ns[i] = std::llround(reached / all * busy_ns) - ledger.total();
    }
    const auto part_of = [](Nanoseconds whole, Nanoseconds own, Nanoseconds of) -> Nanoseconds {
      return of > 0 ? std::llround(static_cast<double>(whole) * static_cast<double>(own) / static_cast<double>(of)) : 0;
    };
    const Nanoseconds overhead =
        part_of(account_.overhead_ns.value_or(0), sums.idle[Line::launch_gaps], gaps_[Line::launch_gaps]);
    Ledger idle;
    for (const Line line : {Line::host_stall, Line::launch_gaps})
      idle[line] = part_of(account_.idle[line], sums.idle[line], gaps_[line]);
    if (account_.idle[Line::other_process] > 0)
      idle[Line::other_process] = std::max<Nanoseconds>(sums.idle.total() - overhead - idle.total(), 0);
    sums.row.between_steps_ns = part_of(sums.row.between_steps_ns, idle.total(), sums.idle.total());
    ledger += idle;
  }

  // Calls with the same shapes do the same work. Where counters gave a mean over unlike calls, time shares it out.
  void fill_work(PhaseSums& sums) const {
    double flops = 0, bytes = 0, math_ns = 0, all_ns = 0, counted_ns = 0;
    for (const auto& [position, share] : sums.works) {
      const Work& work = account_.works()[position];
      if (work.lane != Lane::compute || work.time_ns() <= 0 || work.parts[0].calls <= 0) continue;
      const bool by_time = work.evidence == Evidence::measured || work.scaled;
      const double part = by_time ? share.time_ns / work.time_ns() : share.calls / work.parts[0].calls;
      all_ns += share.own_ns;
      counted_ns += work.bytes() && (work.flops() || !does_matrix_math(work.category)) ? share.own_ns : 0;
      flops += part * work.flops().value_or(0);
      bytes += part * work.bytes().value_or(0);
      math_ns += part * roofs_of(work, account_.peaks).math_ns;
    }
    PhaseRow& row = sums.row;
    const auto busy_ns = static_cast<double>(sums.length_ns - sums.idle.total());
    if (sums.sampled_busy_ns > 0 && sums.sampled_busy_ns * static_cast<double>(row.steps) >= busy_ns)
      row.measured_bytes = sums.sampled_bytes / sums.sampled_busy_ns * busy_ns;
    row.counted = all_ns > 0 ? counted_ns / all_ns : 0;
    if (row.counted < kLeastCounted) return;
    row.flops = flops;
    row.bytes = bytes;
    if (!account_.peaks.memory_gbps || !account_.peaks.reference_tflops()) return;
    const double memory_ns = row.measured_bytes.value_or(bytes) / *account_.peaks.memory_gbps;
    row.memory_binds = memory_ns > math_ns;
    row.roof_ns = std::max(memory_ns, math_ns);
  }

  static Ledger gaps_of(const Sweep& sweep) {
    Ledger gaps;
    for (const Gap& gap : sweep.gaps) gaps[gap.line()] += gap.time.length();
    return gaps;
  }

  const Account& account_;
  const std::vector<Iteration>& iterations_;
  std::vector<Nanoseconds> rests_ns_ = std::vector<Nanoseconds>(iterations_.size());
  Ledger gaps_ = gaps_of(account_.sweep);
  std::map<std::pair<Phase, std::int64_t>, PhaseSums> phases_;
};

}  // namespace

std::vector<PhaseRow> phases_of(const Account& account) {
  if (account.window.iterations.empty() || account.window.step_source == StepSource::named_range) return {};
  return PhaseCounter(account).run();
}

bool is_rest(const Account& account, const Gap& gap) {
  const std::vector<Iteration>& iterations = account.window.iterations;
  if (gap.line() != Line::host_stall) return false;
  const Nanoseconds middle = std::midpoint(gap.time.start, gap.time.end);
  const auto next = std::ranges::partition_point(iterations, [&](auto& each) { return each.issued.end <= middle; });
  return next != iterations.end() && next->after_rest && middle < next->issued.start;
}

std::vector<double> shares_in(const Account& account, Phase phase) {
  const Timeline& timeline = account.timeline;
  std::vector<double> shares(account.works().size());
  for (Index i = 0; i < timeline.size(); ++i) {
    const Index work = account.work_table.work_of[i];
    const Iteration* iteration = work == kNone ? nullptr : iteration_at(account.window.iterations, timeline[i].start);
    if (iteration != nullptr && iteration->batch.phase == phase) shares[work] += account.sweep.own_ns[i];
  }
  for (std::size_t i = 0; i < shares.size(); ++i) shares[i] /= std::max(account.works()[i].own_ns(), 1.0);
  return shares;
}

}  // namespace gpuwhy
