#include "analysis/calculators/gemm.hpp"

#include <algorithm>
#include <cmath>

namespace gpuwhy {
namespace {

constexpr double kLoadBytes = 16;
constexpr double kWorthwhileGain = 1.02;

std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

// How many times larger or smaller, on a scale where halving and doubling are equally far.
double distance(const GemmShape& a, const GemmShape& b) { return std::abs(std::log(a.flops() / b.flops())); }

}  // namespace

GemmTiling tiling_of(const GemmShape& shape, const GemmTile& tile, std::int64_t slots) {
  const std::int64_t rows = ceil_div(shape.m, tile.m);
  const std::int64_t columns = ceil_div(shape.n, tile.n);
  GemmTiling tiling;
  tiling.tiles = rows * columns * shape.batch;
  tiling.waves = ceil_div(tiling.tiles, slots);
  tiling.tile_efficiency = (1.0 * shape.m * shape.n) / (1.0 * rows * tile.m * columns * tile.n);
  tiling.wave_efficiency = 1.0 * tiling.tiles / (1.0 * tiling.waves * slots);
  return tiling;
}

double elements_read(const GemmShape& shape, const GemmTile& tile) {
  const double of_a = 1.0 * shape.m * shape.k * ceil_div(shape.n, tile.n);
  const double of_b = 1.0 * shape.k * shape.n * ceil_div(shape.m, tile.m);
  return (of_a + of_b) * shape.batch;
}

double element_bytes(Precision precision) {
  switch (precision) {
    case Precision::fp64:
    case Precision::fp64_tensor:
      return 8;
    case Precision::fp32:
    case Precision::tf32:
      return 4;
    case Precision::fp16:
      return 2;
    case Precision::fp8:
    case Precision::int8:
      return 1;
    case Precision::fp4:
      break;
  }
  return 0.5;
}

std::int64_t alignment_of(Precision precision) { return std::llround(kLoadBytes / element_bytes(precision)); }

std::int64_t round_up(std::int64_t size, std::int64_t multiple) { return ceil_div(size, multiple) * multiple; }

std::vector<GemmShape> fuller_shapes(const GemmShape& shape, const GemmTile& tile, std::int64_t slots) {
  const GemmTiling now = tiling_of(shape, tile, slots);
  std::vector<GemmShape> shapes;
  const auto vary = [&](std::int64_t GemmShape::*size, std::int64_t step) {
    const std::int64_t tiles_per_step = now.tiles / ceil_div(shape.*size, step);
    for (const std::int64_t waves : {now.waves - 1, now.waves}) {
      GemmShape other = shape;
      other.*size = waves * slots / tiles_per_step * step;
      if (other.*size > 0 && tiling_of(other, tile, slots).efficiency() > now.efficiency() * kWorthwhileGain) {
        shapes.push_back(other);
      }
    }
  };
  vary(&GemmShape::m, tile.m);
  vary(&GemmShape::n, tile.n);
  std::ranges::stable_sort(
      shapes, [&](const GemmShape& a, const GemmShape& b) { return distance(a, shape) < distance(b, shape); });
  return shapes;
}

}  // namespace gpuwhy
