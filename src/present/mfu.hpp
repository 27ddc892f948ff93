#pragma once

#include <string>

#include "analysis/calculators/mfu.hpp"
#include "present/console.hpp"

namespace gpuwhy {

std::string render_mfu(const MfuAnswer& answer, const Console& console);
std::string mfu_json(const MfuAnswer& answer);

}  // namespace gpuwhy
