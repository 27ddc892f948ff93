#pragma once

#include <string>

#include "analysis/calculators/gemm_forecast.hpp"
#include "analysis/calculators/mfu.hpp"
#include "present/console.hpp"

namespace gpuwhy {

std::string render_mfu(const MfuAnswer& answer, const Console& console);
std::string mfu_json(const MfuAnswer& answer);

std::string render_gemm(const GemmShape& shape, const GemmTile& tile, const GemmMachine& machine,
                        const Console& console);
std::string gemm_json(const GemmShape& shape, const GemmTile& tile, const GemmMachine& machine);

}  // namespace gpuwhy
