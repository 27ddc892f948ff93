#include "analysis/account/pieced_costs.hpp"

#include <cmath>
#include <map>

#include "analysis/cost/serving.hpp"
#include "base/statistics.hpp"

namespace gpuwhy {
namespace {

constexpr Index kFurthestNeighbour = 32;

class Piecer {
 public:
  Piecer(const Timeline& timeline, const Window& window, const OperatorFinder& operators,
         const std::vector<OperatorMatch>& matches)
      : timeline_(timeline), window_(window), operators_(operators), matches_(matches) {}

  std::vector<PiecedCall> run() && {
    const Iteration* step = nullptr;
    for (Index i = 0; i < timeline_.size(); ++i) {
      const KernelClass& kernel = class_at(i);
      if (kernel.experts && !cost_at(i).known()) {
        i = add_experts(i);
      } else if (is_paged(i)) {
        if (const Iteration* own = announced_at(i); own != step) {
          close_step();
          step = own;
        }
        if (step != nullptr) i = add_attention(i, step->batch);
      }
    }
    close_step();
    return std::move(calls_);
  }

 private:
  const KernelClass& class_at(Index i) const { return timeline_.class_of(timeline_[i].name); }

  const OpCost& cost_at(Index i) {
    static const OpCost unknown;
    if (!matches_[i].shared()) return unknown;
    const HostRange& op = timeline_.host().ranges[matches_[i].range];
    const auto [entry, fresh] = costs_.try_emplace({op.name, op.inputs});
    if (fresh) entry->second = operators_.cost(matches_[i], class_at(i));
    return entry->second;
  }

  bool is_paged(Index i) {
    return window_.is_served() && class_at(i).category == Category::attention && !class_at(i).own_cache &&
           !cost_at(i).known();
  }

  // A draft model runs between the ranges, on other lengths.
  const Iteration* announced_at(Index i) const {
    const Iteration* step = iteration_at(window_.iterations, timeline_[i].start);
    const Nanoseconds issued = timeline_.issued_at(timeline_[i]);
    const bool inside = step != nullptr && issued >= step->issued.start && issued <= step->issued.end;
    return inside && step->batch.attended ? step : nullptr;
  }

  // The inputs of the operators around each of these launches, each launch's outermost first.
  std::vector<const OperatorInputs*> inputs_around(Index first, Index last) const {
    std::vector<const OperatorInputs*> inputs;
    for (Index i = last + 1; i-- > first;) {
      if (timeline_.from_graph(timeline_[i]) && !timeline_.has_label(timeline_[i])) continue;
      enclosing(timeline_.host(), timeline_.range_of(timeline_[i]), [&](const HostRange& range) {
        if (range.inputs != kNone) inputs.push_back(&timeline_.recording().inputs[range.inputs]);
        return false;
      });
    }
    std::ranges::reverse(inputs);
    return inputs;
  }

  // The nearest event before or after `from` that passes the test; kNone if there is none nearby.
  Index nearest(Index from, int direction, const auto& test) const {
    for (Index distance = 1; distance <= kFurthestNeighbour; ++distance) {
      if (direction < 0 ? distance > from : from + distance >= timeline_.size()) break;
      const Index at = direction < 0 ? from - distance : from + distance;
      if (test(class_at(at))) return at;
    }
    return kNone;
  }
  Index nearest_matmul(Index from, int direction) const {
    return nearest(from, direction, [](const KernelClass& kernel) { return kernel.category == Category::matmul; });
  }
  std::optional<GemmShape> shape_at(Index i) { return i == kNone ? std::nullopt : cost_at(i).gemm; }

  // A layer's attention is all such kernels up to the next matmul. Returns the last.
  Index add_attention(Index first, const Batch& batch) {
    PiecedCall call{{first}, {}, {batch.phase, batch.requests}};
    const Index before = nearest_matmul(first, -1), after = nearest_matmul(first, 1);
    for (Index i = first + 1; i < timeline_.size() && (after == kNone ? i == call.positions.back() + 1 : i < after);
         ++i) {
      const bool repeats = timeline_[i].name == timeline_[first].name && batch.phase != Phase::mixed;
      if (repeats || (after == kNone && timeline_[i].name == timeline_[first].name)) break;
      if (is_paged(i)) call.positions.push_back(i);
    }
    const Index last = call.positions.back();
    const std::vector<const OperatorInputs*> own = inputs_around(first, last);
    std::optional<HeadWidths> widths = widths_in(own);
    const std::optional<GemmShape> projection = shape_at(before), output = shape_at(after);
    if (!widths && projection && output) widths = widths_between(*projection, *output);
    if (!widths || !batch.attended) return last;
    call.cost = paged_attention_cost(*widths, cache_width_for(first, own), *batch.attended);
    in_step_.push_back(std::move(call));
    return last;
  }

  int cache_width_for(Index attention, Operators own) const {
    if (const int width = cache_width_in(own); width != 0) return width;
    const Index write = nearest(
        attention, -1, [](const KernelClass& kernel) { return kernel.by_token && kernel.category == Category::copy; });
    if (const int width = write == kNone ? 0 : cache_width_in(inputs_around(write, write)); width != 0) return width;
    return class_at(attention).precision == Precision::fp8 ? 1 : 2;
  }

  // A layer that takes far less time than the step's slow ones looks at a window only, whose size is not recorded.
  void close_step() {
    constexpr double kSlowLayers = 0.9, kLeastOfSlow = 0.5;
    if (in_step_.empty()) return;
    const auto pace = [&](const PiecedCall& call) {
      double ns = 0;
      for (const Index i : call.positions) ns += static_cast<double>(timeline_[i].end - timeline_[i].start);
      return ns / call.cost.bytes.value_or(1);
    };
    std::vector<double> paces(in_step_.size());
    std::ranges::transform(in_step_, paces.begin(), pace);
    const double slow = quantile(std::move(paces), kSlowLayers);
    for (PiecedCall& call : in_step_) {
      if (call.cost.known() && pace(call) >= kLeastOfSlow * slow) calls_.push_back(std::move(call));
    }
    in_step_.clear();
  }

  // A router's matmul is followed by two of the experts. Returns the last.
  Index add_experts(Index up) {
    const Index down = nearest_matmul(up, 1), router = nearest_matmul(up, -1);
    const std::optional<GemmShape> scores = shape_at(router);
    if (down == kNone || !class_at(down).experts || !scores) return up;
    const std::optional<Routing> routing = routing_of(*scores, inputs_around(router + 1, up));
    if (!routing) return down;
    const std::pair group{Phase::decode, routing->tokens};
    if (OpCost both = experts_cost(*routing, inputs_around(up, up), inputs_around(down, down)); both.known()) {
      calls_.push_back({{up, down}, std::move(both), group});
    } else if (const std::optional<double> width = width_from_grids(up, down, routing->hidden)) {
      const auto hidden = static_cast<double>(routing->hidden);
      calls_.push_back({{up}, expert_matmul_cost(*routing, hidden, *width, class_at(up).weight_bytes), group});
      calls_.push_back({{down}, expert_matmul_cost(*routing, *width / 2, hidden, class_at(down).weight_bytes), group});
    }
    return down;
  }

  // Each block makes one tile. Both matmuls have the same rows, and the second has the model's width, so the two grids
  // give the columns of the first. A kernel that keeps one block on each SM has the same grid for both.
  std::optional<double> width_from_grids(Index up, Index down, std::int64_t hidden) const {
    const KernelClass &first = class_at(up), &second = class_at(down);
    if (timeline_[up].geometry == kNone || timeline_[down].geometry == kNone) return std::nullopt;
    if (first.weight_bytes <= 0 || second.weight_bytes <= 0 || first.tile_n == 0 || second.tile_n == 0)
      return std::nullopt;
    const std::vector<Geometry>& geometries = timeline_.recording().geometries;
    const double blocks = geometries[timeline_[up].geometry].blocks(),
                 others = geometries[timeline_[down].geometry].blocks();
    if (blocks == others || first.tile_m != second.tile_m) return std::nullopt;
    // The width may be padded to a few tiles more.
    constexpr int kMostPadding = 4;
    const double fewest = std::ceil(static_cast<double>(hidden) / second.tile_n);
    for (int padding = 0; padding < kMostPadding; ++padding) {
      const double rows = others / (fewest + padding);
      if (rows >= 1 && rows == std::floor(rows) && std::fmod(blocks, rows) == 0) return blocks / rows * first.tile_n;
    }
    return std::nullopt;
  }

  const Timeline& timeline_;
  const Window& window_;
  const OperatorFinder& operators_;
  const std::vector<OperatorMatch>& matches_;
  std::map<std::pair<NameId, Index>, OpCost> costs_;  // by operator and inputs
  std::vector<PiecedCall> in_step_;                   // the attention of the step so far
  std::vector<PiecedCall> calls_;
};

}  // namespace

std::vector<PiecedCall> pieced_calls(const Timeline& timeline, const Window& window, const OperatorFinder& operators,
                                     const std::vector<OperatorMatch>& matches) {
  return Piecer(timeline, window, operators, matches).run();
}

}  // namespace gpuwhy
