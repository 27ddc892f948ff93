#pragma once

#include <optional>

#include "analysis/report.hpp"

namespace gpuwhy {

// At a price for one GPU for one hour. Nothing if no GPU has a timeline or telemetry.
std::optional<Bill> bill_of(const Report& report, double price);

}  // namespace gpuwhy
