#include "analysis/findings/signs/uncaptured.hpp"

namespace gpuwhy {

std::optional<Resize> uncaptured_batches(const Account& account) {
  const Timeline& timeline = account.timeline;
  Resize sizes;
  Index position = 0;
  for (const Iteration& step : account.window.iterations) {
    int lead_of_graphs = 0;
    for (; position < timeline.size() && timeline[position].start < step.time.end; ++position) {
      if (timeline[position].start >= step.time.start) lead_of_graphs += timeline[position].in_graph ? 1 : -1;
    }
    if (step.batch.engine == Engine::none || step.batch.phase != Phase::decode) continue;
    if (lead_of_graphs >= 0) sizes.from = std::max(sizes.from.value_or(0), step.batch.requests);
    if (lead_of_graphs < 0) sizes.to = std::max(sizes.to, step.batch.requests);
  }
  return sizes.to > 0 ? std::optional(sizes) : std::nullopt;
}

}  // namespace gpuwhy
