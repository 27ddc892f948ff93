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
};
Rental rental_of(const GpuUse& use);

// At a price for one GPU for one hour. Nothing without rentals.
std::optional<Bill> bill_of(std::vector<Rental> rentals, double price);

}  // namespace gpuwhy
