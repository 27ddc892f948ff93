#pragma once

#include "analysis/trials/tryout.hpp"

namespace gpuwhy {

std::string trial_label(const Trial& trial);
std::string_view verdict_text(const Trial& trial);
std::string_view quantity_text(Quantity quantity);

}  // namespace gpuwhy
