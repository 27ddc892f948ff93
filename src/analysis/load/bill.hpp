#pragma once

#include <optional>
#include <vector>

#include "analysis/load/use_report.hpp"

namespace gpuwhy {

// The time for which one GPU was paid for, and the shares of it that were put to use.
struct Rental {
  bool traced = false;  // known from a timeline, and not from a log
  std::optional<Nanoseconds> time;
  std::optional<double> busy;
  std::optional<double> saturation;
  double own_share = 1;  // of `time`, what no other rental accounts for
  bool another = true;   // false if its GPU is in another rental too
};
Rental rental_of(const GpuUse& use, std::size_t gpu);  // with its position in Report::gpus

// At a price for one GPU for one hour. Nothing without rentals.
std::optional<Bill> bill_of(std::vector<Rental> rentals, double price);

}  // namespace gpuwhy
