// Lessons in which the same matmul runs at very different speeds.
#include <fmt/format.h>

#include <algorithm>

#include "bench/lessons/lesson.hpp"

namespace gpuwhy::bench {
namespace {

using Basis = Prediction::Basis;

Work own_matmul(const Gpu& gpu, Kernel<decltype(naive_matmul_fp32)> kernel, Size block_rows, Size block_columns) {
  const Size side = gpu.card().matmul_side() / 2;
  const MatmulShape shape{.m = side, .n = side, .k = side, .b_transposed = false};
  const Array a(gpu, Element::fp32, shape.a_count()), b(gpu, Element::fp32, shape.b_count());
  const Array c(gpu, Element::fp32, shape.c_count());
  return verified(kernel.name, gpu.bind(kernel, {side / block_columns, side / block_rows}, a, b, c, side),
                  {{c, [&](Size i) { return reference_product(shape, a, b, i); }, 1e-4, 64, 64}});
}

// Matmuls that differ only in their number of rows, all run by one of the library's kernels. Left to itself, it would
// pick another tile for each size and blur the pattern.
class GrowingMatmul {
 public:
  static constexpr Size kWaves = 3;

  explicit GrowingMatmul(GpuTimer& timer) : timer_(&timer) {
    // The library lists only its few best kernels for a size, so ask about several.
    const Size side = timer.card().matmul_side();
    for (const Size rows : {side / 2, side, side / 4}) {
      for (const lt::Algorithm& algorithm :
           Matmul(timer.blas(), {rows, side / 2, side}, Element::bf16).algorithms(32)) {
        const std::optional<Tile> tile = large_tile_of(algorithm);
        if (!tile) continue;
        algorithm_ = algorithm;
        tile_ = *tile;
        return;
      }
    }
    throw Unsupported("cuBLASLt offers no kernel with a 256x128 tile", "that lesson needs one");
  }

  Size n() const { return columns() * tile_.n; }
  Size k() const { return timer_->card().matmul_side(); }
  Size rows_per_wave() const { return timer_->card().sms() / columns() * tile_.m; }
  Work work(Size m) const { return Matmul(timer_->blas(), {m, n(), k()}, Element::bf16).work(algorithm_); }

  SizeSweep sweep() const {
    constexpr Plan kEach{2 * kMillisecond, 12 * kMillisecond};
    const Size most = kWaves * rows_per_wave();
    const Gpu& gpu = timer_->gpu();
    const Array a(gpu, Element::bf16, most * k()), b(gpu, Element::bf16, k() * n()), c(gpu, Element::bf16, most * n());
    SizeSweep sweep;
    sweep.n = n();
    sweep.k = k();
    sweep.tile_m = tile_.m;
    sweep.tile_n = tile_.n;
    for (Size m = tile_.m / 2; m <= most; m += tile_.m / 2) {
      const Work work = Matmul(timer_->blas(), {m, n(), k()}, a, b, c).work(algorithm_);
      sweep.points.push_back({static_cast<std::int64_t>(m), timer_->time(work, kEach)});
    }
    return sweep;
  }

 private:
  // Of tiles. Few, so that a wave is many rows of tiles; even, since Hopper runs its blocks in pairs.
  Size columns() const { return std::min<Size>(6, timer_->card().sms()); }

  GpuTimer* timer_;
  lt::Algorithm algorithm_{};
  Tile tile_;
};

}  // namespace

Lesson tiling_lesson(GpuTimer& timer) {
  constexpr double kNaiveShare = 1.0 / 8;
  constexpr double kGoodShare = 0.7;
  const Gpu& gpu = timer.gpu();
  return {{kGoodShare / kNaiveShare, Basis::rule_of_thumb,
           "two loads for each multiply-add allow an eighth of the FP32 peak, against a good kernel's 70%"},
          {"naive", [&gpu] { return own_matmul(gpu, GPUWHY_NAMED(naive_matmul_fp32), kBlock / 32, 32); }},
          {"tiled", [&gpu] { return own_matmul(gpu, GPUWHY_NAMED(tiled_matmul_fp32), kTile, kTile); }}};
}

Lesson alignment_lesson(GpuTimer& timer) {
  const auto square = [&timer](Size side) {
    return Version{fmt::format("BF16, {} wide", side), [&timer, side] {
                     return Matmul(timer.blas(), {side, side, side}, Element::bf16).work();
                   }};
  };
  const Size padded = timer.card().matmul_side() / 2;
  return {{4, Basis::rule_of_thumb,
           "the fallback kernel's older tensor instructions do half the math, and 2-byte loads keep them half fed"},
          square(padded - 1),
          square(padded)};
}

Lesson waves_lesson(GpuTimer& timer) {
  const GrowingMatmul matmul(timer);
  const Size full = matmul.rows_per_wave();
  const Size spilling = full + 8;
  const auto with_rows = [&](Size m, double jobs) {
    return Version{fmt::format("{} rows", m), [matmul, m] { return matmul.work(m); }, jobs};
  };
  const double share = 1.0 * full / spilling;
  return {{2 * share, Basis::idle_units,
           fmt::format("[M,{0}]x[{0},{1}] takes two waves for 8 rows more than fit in one", matmul.k(), matmul.n())},
          with_rows(spilling, 1),
          with_rows(full, share),
          [matmul] { return matmul.sweep(); }};
}

}  // namespace gpuwhy::bench
