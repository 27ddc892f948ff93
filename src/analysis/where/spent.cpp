#include <algorithm>

#include "analysis/where/where.hpp"

namespace gpuwhy {
namespace {

constexpr double kMostUnknown = 0.2;

void add_known(std::optional<double>& sum, std::optional<double> amount) {
  if (amount) sum = sum.value_or(0) + *amount;
}

}  // namespace

Spent& Spent::operator+=(const Spent& other) {
  time_ns += other.time_ns;
  idle_ns += other.idle_ns;
  for (std::size_t pass = 0; pass < pass_ns.size(); ++pass) pass_ns[pass] += other.pass_ns[pass];
  add_known(flops, other.flops);
  add_known(bytes, other.bytes);
  uncounted_ns += other.uncounted_ns;
  bytes_ns += other.bytes_ns;
  add_known(at_peak_ns, other.at_peak_ns);
  return *this;
}

std::optional<double> Spent::share_of_peak() const {
  if (!at_peak_ns || time_ns <= 0 || uncounted_ns > kMostUnknown * time_ns) return std::nullopt;
  return std::min(*at_peak_ns / time_ns, 1.0);
}

std::optional<double> Spent::gbps() const {
  return bytes && bytes_ns > 0 && bytes_ns >= (1 - kMostUnknown) * time_ns ? std::optional(*bytes / bytes_ns)
                                                                           : std::nullopt;
}

}  // namespace gpuwhy
