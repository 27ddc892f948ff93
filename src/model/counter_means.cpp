#include "model/counter_means.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

constexpr std::array kShares{
    &KernelCounters::sm_active,  &KernelCounters::tensor_active, &KernelCounters::dram_active,
    &KernelCounters::fma_active, &KernelCounters::issue_active,  &KernelCounters::occupancy,
    &KernelCounters::clock_mhz,  &KernelCounters::active_lanes,  &KernelCounters::sm_throughput,
    &KernelCounters::sector_use, &KernelCounters::confidence,    &KernelCounters::fp64_active};
constexpr std::array kAmounts{&KernelCounters::flops, &KernelCounters::dram_bytes, &KernelCounters::l2_bytes,
                              &KernelCounters::warp_instructions, &KernelCounters::cycles};

}  // namespace

void CounterMeans::add(const KernelCounters& counters, double calls, std::optional<double> time_ns) {
  static_assert(kShares.size() == std::tuple_size_v<decltype(shares_)>);
  static_assert(kAmounts.size() == std::tuple_size_v<decltype(amounts_)>);
  const double length = time_ns > 0 ? *time_ns : calls * counters.cycles.value_or(1);
  for (std::size_t i = 0; i < kShares.size(); ++i) shares_[i].add(counters.*kShares[i], length);
  for (std::size_t i = 0; i < kAmounts.size(); ++i) amounts_[i].add(counters.*kAmounts[i], calls);
  if (counters.flops && counters.precision) {
    flops_by_precision_[static_cast<std::size_t>(*counters.precision)] += *counters.flops * calls;
  }
  precision_assumed_ = precision_assumed_ || counters.precision_assumed;
}

std::optional<KernelCounters> CounterMeans::result() const {
  KernelCounters counters;
  bool known = false;
  for (std::size_t i = 0; i < kShares.size(); ++i) known |= (counters.*kShares[i] = shares_[i].value()).has_value();
  for (std::size_t i = 0; i < kAmounts.size(); ++i) known |= (counters.*kAmounts[i] = amounts_[i].value()).has_value();
  const auto* most = std::ranges::max_element(flops_by_precision_);
  if (*most > 0) counters.precision = static_cast<Precision>(most - flops_by_precision_.begin());
  counters.precision_assumed = precision_assumed_;
  return known ? std::optional(counters) : std::nullopt;
}

}  // namespace gpuwhy
