#include "analysis/cost/serving.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/cost/operands.hpp"

namespace gpuwhy {
namespace {

constexpr double kActivationBytes = 2;

// Of the experts on this GPU, the share that some token reaches, if the router spreads the tokens evenly.
double share_reached(const Routing& routing) {
  const double each = static_cast<double>(routing.chosen) / static_cast<double>(routing.experts);
  return 1 - std::pow(1 - each, static_cast<double>(routing.tokens));
}

// The weights and scales of the experts: the largest tensor of three dimensions, and those that begin as it does.
std::vector<Tensor> stacked_in(Operators operators) {
  for (const OperatorInputs* inputs : operators) {
    std::vector<Tensor> tensors = tensors_in(*inputs);
    std::erase_if(tensors, [](const Tensor& each) { return each.rank() != 3 || each.element_bytes == 0; });
    if (tensors.empty()) continue;
    std::ranges::stable_sort(tensors, std::ranges::greater(), &Tensor::bytes);
    std::erase_if(tensors, [experts = tensors[0].dims[0]](const Tensor& each) { return each.dims[0] != experts; });
    return tensors;
  }
  return {};
}

// The columns of the first matmul. Marlin packs 16 rows of weights into one, and only its scales keep the width.
std::int64_t up_width(const std::vector<Tensor>& stacked, std::int64_t hidden) {
  constexpr std::int64_t kMarlinTile = 16, kMostInElement = 8;
  const Tensor& weights = stacked[0];
  if (!weights.precision && weights.dims[1] * kMarlinTile == hidden && weights.element_bytes == 4) {
    const auto scales = std::ranges::find_if(stacked, [](const Tensor& each) { return each.precision.has_value(); });
    return scales == stacked.end() ? 0 : scales->last();
  }
  return hidden % weights.last() == 0 && hidden / weights.last() <= kMostInElement ? weights.dims[1] : 0;
}

}  // namespace

std::optional<HeadWidths> widths_in(Operators attention) {
  for (const OperatorInputs* inputs : attention) {
    const std::vector<Tensor> tensors = tensors_in(*inputs);
    const auto query = std::ranges::find_if(tensors, [](const Tensor& each) { return each.rank() == 3; });
    if (query == tensors.end()) continue;
    const auto is_keys = [&](const Tensor& each) {
      return each.rank() >= 3 && each.rank() <= 4 && each.last() == query->last() && query->dims[1] % each.last(2) == 0;
    };
    // The result has the shape of the query, so keys of any other shape come first.
    auto keys =
        std::find_if(query + 1, tensors.end(), [&](auto& each) { return is_keys(each) && each.dims != query->dims; });
    if (keys == tensors.end() && std::count_if(query + 1, tensors.end(), is_keys) >= 2) keys = query;
    if (keys == tensors.end()) continue;
    const auto head = static_cast<double>(query->last());
    return HeadWidths{head * static_cast<double>(query->dims[1]), head * static_cast<double>(keys->last(2))};
  }
  return std::nullopt;
}

std::optional<HeadWidths> widths_between(const GemmShape& before, const GemmShape& after) {
  const std::int64_t key = (before.n - after.k) / 2;
  const bool fits = before.m == after.m && before.k == after.n && key > 0 && after.k % key == 0;
  return fits ? std::optional(HeadWidths{static_cast<double>(after.k), static_cast<double>(key)}) : std::nullopt;
}

int cache_width_in(Operators operators) {
  for (const OperatorInputs* inputs : operators) {
    std::vector<Tensor> tensors = tensors_in(*inputs);
    std::erase_if(tensors, [](const Tensor& each) { return each.rank() < 2 || each.element_bytes > 2; });
    if (tensors.empty()) continue;
    const Tensor& cache = *std::ranges::max_element(tensors, {}, &Tensor::elements);
    if (cache.dims[0] != tensors[0].dims[0] || cache.rank() > 3) return cache.element_bytes;
  }
  return 0;
}

OpCost paged_attention_cost(HeadWidths widths, int cache_width, const Attended& attended) {
  if (attended.scores <= 0) return {.category = Category::attention};
  return {.category = Category::attention,
          .flops = 4 * widths.query * attended.scores,
          .bytes = 2 * (widths.key * cache_width * attended.keys + widths.query * kActivationBytes * attended.queries),
          .precision = Precision::fp16,
          .shapes = fmt::format("queries of {:.0f}, keys of {:.0f}", widths.query, widths.key),
          .rough = true,
          .cache_width = cache_width};
}

std::optional<Routing> routing_of(const GemmShape& router, Operators sorting) {
  Routing routing{router.m, router.k, router.n};
  for (const OperatorInputs* inputs : sorting) {
    for (const Tensor& each : tensors_in(*inputs)) {
      if (each.rank() != 2 || each.dims[0] != routing.tokens || each.element_bytes < 2) continue;
      if (!each.precision && each.last() < routing.experts) routing.chosen = std::max(routing.chosen, each.last());
    }
  }
  return routing.chosen > 0 ? std::optional(routing) : std::nullopt;
}

OpCost experts_cost(const Routing& routing, Operators up, Operators down) {
  std::vector<Tensor> stacked = stacked_in(up);
  if (stacked.empty() || stacked[0].dims[0] > routing.experts) return {};
  const auto width = static_cast<double>(up_width(stacked, routing.hidden));
  if (width <= 0) return {};
  const Tensor weights = stacked[0];
  const std::vector<Tensor> second = stacked_in(down);
  if (!second.empty() && second[0].dims != weights.dims) stacked.insert(stacked.end(), second.begin(), second.end());
  double stored = 0;
  for (const Tensor& each : stacked) stored += each.bytes();

  // The first matmul makes a gate and a value, and the second takes their product, which is half as wide.
  const double here = static_cast<double>(weights.dims[0]) / static_cast<double>(routing.experts);
  const double rows = here * static_cast<double>(routing.tokens) * static_cast<double>(routing.chosen);
  const auto hidden = static_cast<double>(routing.hidden);
  return {.category = Category::matmul,
          .flops = 2 * rows * hidden * (width + width / 2),
          .bytes = stored * share_reached(routing) + rows * (2 * hidden + width + width / 2) * kActivationBytes,
          .precision = weights.precision == Precision::fp8 ? Precision::fp8 : Precision::fp16,
          .shapes = fmt::format("{} of {} experts for [{},{}]", routing.chosen, routing.experts, routing.tokens,
                                routing.hidden),
          .rough = true};
}

OpCost expert_matmul_cost(const Routing& routing, double k, double n, double weight_bytes) {
  const double rows = static_cast<double>(routing.tokens) * static_cast<double>(routing.chosen);
  const double reached = static_cast<double>(routing.experts) * share_reached(routing);
  return {.category = Category::matmul,
          .flops = 2 * rows * k * n,
          .bytes = reached * k * n * weight_bytes + rows * (k + n) * kActivationBytes,
          .precision = Precision::fp16,
          .shapes = fmt::format("[{:.0f},{:.0f}]x[{},{:.0f},{:.0f}]", rows, k, routing.experts, k, n),
          .rough = true};
}

OpCost cost_of_rows(const OperatorInputs& inputs, Category category) {
  OperatorInputs rows = inputs;
  std::erase_if(rows, [](const Argument& each) { return each.dims.empty(); });
  if (rows.empty()) return {.category = category};
  std::erase_if(rows, [tokens = rows[0].dims[0]](const Argument& each) { return each.dims[0] != tokens; });
  OpCost cost = cost_of_touching(rows, category);
  if (cost.bytes) *cost.bytes *= 2;
  return cost;
}

}  // namespace gpuwhy
