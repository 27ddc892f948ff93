#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "analysis/timeline/window.hpp"
#include "base/statistics.hpp"

namespace gpuwhy {
namespace {

constexpr double kLeastCorrelation = 0.25;
constexpr double kLeastPeriods = 3;  // in a burst
constexpr double kLeastSamplesPerPeriod = 8;
constexpr double kBlursPerPeriod = 6;
constexpr std::size_t kMostSamples = 4096;  // of a burst, which bounds the time taken

using Signal = std::vector<double>;

// With mean 0 and variance 1; empty if it never varies.
Signal standardized(Signal signal) {
  const auto size = static_cast<double>(signal.size());
  const double mean = std::accumulate(signal.begin(), signal.end(), 0.0) / size;
  for (double& value : signal) value -= mean;
  const double deviation = std::sqrt(std::inner_product(signal.begin(), signal.end(), signal.begin(), 0.0) / size);
  if (!(deviation > 0.01 * std::abs(mean))) return {};
  for (double& value : signal) value /= deviation;
  return signal;
}

// Steps vary in length, most where the host sets the pace. Blurred, their peaks still fall on one another.
Signal blurred(const Signal& signal, std::size_t width) {
  Signal sums(signal.size() + 1);
  std::partial_sum(signal.begin(), signal.end(), sums.begin() + 1);
  Signal result;
  for (std::size_t i = width; i < sums.size(); ++i) result.push_back(sums[i] - sums[i - width]);
  return result;
}

// False if the program paused or ended during the burst.
bool is_steady(std::span<const CounterSample> burst) {
  std::array<double, 3> thirds{};
  for (std::size_t i = 0; i < burst.size(); ++i) thirds[i * 3 / burst.size()] += burst[i].sm_active.value_or(0);
  const auto [least, most] = std::minmax_element(thirds.begin(), thirds.end());
  return 2 * *least > *most;
}

std::vector<Signal> signals_of(std::span<const CounterSample> burst, std::size_t blur) {
  std::vector<Signal> signals;
  for (const auto counter :
       {&CounterSample::sm_active, &CounterSample::dram_read_bytes, &CounterSample::dram_write_bytes}) {
    Signal signal;
    for (const CounterSample& sample : burst) signal.push_back((sample.*counter).value_or(0));
    signals.push_back(standardized(blurred(signal, blur)));
  }
  std::erase(signals, Signal());
  return signals;
}

double correlation_at(const std::vector<Signal>& signals, std::size_t lag) {
  double total = 0;
  for (const Signal& signal : signals) {
    const auto later = signal.begin() + static_cast<std::ptrdiff_t>(lag);
    total += std::inner_product(later, signal.end(), signal.begin(), 0.0) / static_cast<double>(signal.size() - lag);
  }
  return total / static_cast<double>(signals.size());
}

// The lag at which the burst is most like itself.
std::optional<double> burst_period(std::span<const CounterSample> burst, double shortest_ns, double longest_ns) {
  const auto length = static_cast<double>(burst.back().end - burst.front().start);
  const double interval = length / static_cast<double>(burst.size());
  if (length < kLeastPeriods * longest_ns || shortest_ns < kLeastSamplesPerPeriod * interval) return std::nullopt;
  const std::vector<Signal> signals =
      signals_of(burst, static_cast<std::size_t>(longest_ns / interval / kBlursPerPeriod));
  if (signals.empty() || !is_steady(burst)) return std::nullopt;

  const auto first = static_cast<std::size_t>(shortest_ns / interval) - 1;
  std::vector<double> curve;
  for (std::size_t lag = first; static_cast<double>(lag) < longest_ns / interval + 2; ++lag) {
    curve.push_back(correlation_at(signals, lag));
  }
  const auto peak = std::ranges::max_element(curve);
  if (peak == curve.begin() || peak + 1 == curve.end() || *peak < kLeastCorrelation) return std::nullopt;
  // The top of the parabola through the peak and its neighbours.
  const double between = (peak[1] - peak[-1]) / (2 * (2 * peak[0] - peak[-1] - peak[1]));
  return (static_cast<double>(first + (peak - curve.begin())) + between) * interval;
}

}  // namespace

std::optional<double> period_of(std::span<const CounterSample> samples, double shortest_ns, double longest_ns) {
  std::vector<double> periods;
  while (!samples.empty() && shortest_ns < longest_ns) {
    std::size_t size = 1;
    while (size < std::min(samples.size(), kMostSamples) && samples[size].start == samples[size - 1].end) ++size;
    if (const auto period = burst_period(samples.first(size), shortest_ns, longest_ns)) periods.push_back(*period);
    samples = samples.subspan(size);
  }
  return periods.empty() ? std::nullopt : std::optional(quantile(std::move(periods), 0.5));
}

}  // namespace gpuwhy
