#include "analysis/load/bill.hpp"

#include <algorithm>

#include "analysis/load/gpu_use.hpp"
#include "analysis/load/weighted_mean.hpp"

namespace gpuwhy {
namespace {

constexpr double kHour = 3600.0 * kSecond;

struct Rental {
  std::optional<Nanoseconds> time;
  std::optional<double> busy;
  std::optional<double> saturation;
};

// A log beside a timeline shows the same GPUs a second time, so it counts only on its own.
std::vector<Rental> rentals_of(const Report& report) {
  std::vector<Rental> traced;
  std::vector<Rental> logged;
  for (const GpuReport& gpu : report.gpus) {
    if (gpu.busy_share()) {
      traced.push_back({gpu.timeline->window_ns, gpu.busy_share()});
    } else if (gpu.use) {
      const Saturation& saturation = gpu.use->saturation;
      logged.push_back({gpu.use->duration_ns, activity_of(gpu.use->mean),
                        is_reliable(saturation) ? saturation.value : std::nullopt});
    }
  }
  return traced.empty() ? logged : traced;
}

std::optional<double> share_without(const std::vector<Rental>& rentals, std::optional<double> Rental::*part,
                                    bool timed) {
  WeightedMean mean;
  for (const Rental& rental : rentals) {
    if (!(rental.*part)) return std::nullopt;
    mean.add(1 - *(rental.*part), timed ? static_cast<double>(*rental.time) : 1);
  }
  return mean.value();
}

}  // namespace

std::optional<Bill> bill_of(const Report& report, double price) {
  const std::vector<Rental> rentals = rentals_of(report);
  if (rentals.empty()) return std::nullopt;
  const bool timed = std::all_of(rentals.begin(), rentals.end(), [](const Rental& rental) { return rental.time > 0; });
  Bill cost{.per_hour = price * static_cast<double>(rentals.size())};
  cost.idle_share = share_without(rentals, &Rental::busy, timed);
  cost.unused_share = share_without(rentals, &Rental::saturation, timed);
  if (!timed) return cost;
  cost.gpu_hours = 0;
  for (const Rental& rental : rentals) *cost.gpu_hours += static_cast<double>(*rental.time) / kHour;
  cost.total = *cost.gpu_hours * price;
  return cost;
}

}  // namespace gpuwhy
