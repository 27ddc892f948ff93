// A real job beside the result of `bench transformer`.
#pragma once

#include <span>

#include "analysis/account/account.hpp"
#include "analysis/report.hpp"

namespace gpuwhy {

LayerComparison compare_with_layers(const LayerBaseline& baseline, const Account& account, const GpuReport& gpu);

// Why the comparison is not a fair one.
Warnings doubts_about(const LayerBaseline& baseline, std::span<const GpuReport> gpus);

}  // namespace gpuwhy
