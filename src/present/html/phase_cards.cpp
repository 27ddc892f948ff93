#include "present/html/phase_cards.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace gpuwhy {

std::vector<ChartCard> phase_cards(const std::vector<PhaseRow>& phases) {
  std::vector<ChartCard> cards;
  for (const Phase phase : {Phase::decode, Phase::prefill, Phase::mixed}) {
    ChartSeries taken{"taken"}, roof{"at the roof", {}, ChartSeries::Style::reference_and_marks};
    for (const PhaseRow& row : phases) {
      if (row.phase != phase || !row.tokens_per_second()) continue;
      const auto batch = static_cast<double>(row.batch);
      const double token_us = 1e6 / *row.tokens_per_second();
      taken.points.push_back({batch, token_us, format_count(row.steps, "step")});
      if (const std::optional<double> share = row.roof_share())
        roof.points.push_back({batch, token_us * *share, row.memory_binds ? "bound by memory" : "bound by math"});
    }
    if (taken.points.empty()) continue;
    ChartCard& card = cards.emplace_back(
        ChartCard{.title = fmt::format("Time per token: {}", name_of(phase)),
                  .note = roof.points.empty() ? "The roof is unknown, as the kernels' work is."
                                              : "The roof is the time that the known FLOPs or bytes need at the "
                                                "GPU's peak, whichever is longer.",
                  .x = {"requests in a batch", true},
                  .y = {"µs a token", true},
                  .series = {taken}});
    if (!roof.points.empty()) card.series.push_back(roof);
  }
  if (cards.size() % 2 == 1) cards.front().wide = true;
  return cards;
}

}  // namespace gpuwhy
