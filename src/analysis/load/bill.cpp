#include "analysis/load/bill.hpp"

#include <algorithm>

#include "model/weighted_mean.hpp"

namespace gpuwhy {
namespace {

constexpr double kHour = 3600.0 * kSecond;

std::optional<double> share_without(const std::vector<Rental>& rentals, std::optional<double> Rental::*part,
                                    bool timed) {
  WeightedMean mean;
  for (const Rental& rental : rentals) {
    if (rental.own_share == 0) continue;
    if (!(rental.*part)) return std::nullopt;
    mean.add(1 - *(rental.*part), timed ? rental.own_share * static_cast<double>(*rental.time) : 1);
  }
  return mean.value();
}

}  // namespace

Rental rental_of(const GpuUse& use, std::size_t gpu) {
  Rental rental{.time = use.duration_ns,
                .busy = use.judgement.busy,
                .own_share = use.own_share,
                .another = use.first_view == gpu && !use.follows_like};
  if (is_reliable(use.saturation)) rental.saturation = use.saturation.value;
  if (use.judgement.condition == Condition::idle) {
    rental.busy = rental.busy.value_or(0);
    rental.saturation = rental.saturation.value_or(0);
  }
  return rental;
}

std::optional<Bill> bill_of(std::vector<Rental> rentals, double price) {
  // A log beside a timeline shows the same GPUs a second time, so it counts only on its own.
  if (std::ranges::any_of(rentals, &Rental::traced))
    std::erase_if(rentals, [](const Rental& it) { return !it.traced; });
  if (rentals.empty()) return std::nullopt;
  const bool timed = std::ranges::all_of(rentals, [](const Rental& rental) { return rental.time > 0; });
  Bill cost{.per_hour = price * static_cast<double>(std::ranges::count_if(rentals, &Rental::another))};
  cost.idle_share = share_without(rentals, &Rental::busy, timed);
  cost.unused_share = share_without(rentals, &Rental::saturation, timed);
  if (!timed) return cost;
  cost.gpu_hours = 0;
  for (const Rental& rental : rentals) *cost.gpu_hours += rental.own_share * static_cast<double>(*rental.time) / kHour;
  cost.total = *cost.gpu_hours * price;
  return cost;
}

}  // namespace gpuwhy
