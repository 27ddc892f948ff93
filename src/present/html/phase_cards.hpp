#pragma once

#include <vector>

#include "analysis/account/phases.hpp"
#include "present/html/chart_page.hpp"

namespace gpuwhy {

// For each phase whose tokens are known, the time per token against the batch size, beside the least that the roof
// allows.
std::vector<ChartCard> phase_cards(const std::vector<PhaseRow>& phases);

}  // namespace gpuwhy
