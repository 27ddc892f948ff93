// Lessons in which most of the GPU has nothing to do.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/lessons/lesson.hpp"
#include "bench/loads.hpp"

namespace gpuwhy::bench {
namespace {

using Basis = Prediction::Basis;

constexpr int kWarp = 32;
constexpr Size kSoftmaxRows = 4;

// Runs of `run` neighbouring threads take the same branch.
Work branches(const Gpu& gpu, int run) {
  constexpr int kSteps = 4096;
  const Grid grid{gpu.card().resident_blocks() * 4};
  const Array in(gpu, Element::fp32, grid.blocks * kBlock);
  const Array out(gpu, Element::fp32, in.count());
  const auto value = [&](Size i) {
    const auto path = static_cast<float>(i % kBlock / run % kPaths);
    auto x = static_cast<float>(in.initial(i));
    for (int step = 0; step < kSteps; ++step) x = std::fma(x, kFactor, path);
    return x;
  };
  return verified("take_branch", gpu.bind(GPUWHY_NAMED(take_branch), grid, in, out, run, kSteps, kFactor),
                  {{out, value, 1e-5, 1, 64}});
}

Work softmax(const Gpu& gpu, Size blocks_per_row) {
  const Size length = std::min<Size>(gpu.card().streaming_bytes() / sizeof(float) / kSoftmaxRows, Size{1} << 23);
  const Array in(gpu, Element::fp32, kSoftmaxRows * length);
  const Array out(gpu, Element::fp32, in.count());
  const Array parts(gpu, Element::fp32, 2 * kSoftmaxRows * blocks_per_row);
  std::array<double, kSoftmaxRows> sums{};
  for (Size i = 0; i < in.count(); ++i) sums[i / length] += std::exp(static_cast<float>(in.initial(i)));
  const auto value = [&](Size i) { return std::exp(in.initial(i)) / sums[i / length]; };
  const Grid grid{blocks_per_row, kSoftmaxRows};
  return verified("softmax",
                  in_order({gpu.bind(GPUWHY_NAMED(softmax_sums), grid, in, parts, length / 4),
                            gpu.bind(GPUWHY_NAMED(softmax_scale), grid, in, parts, out, length / 4)}),
                  {{out, value, 1e-3, 0}});
}

}  // namespace

Lesson spin_lesson(GpuTimer& timer) {
  constexpr int kSchedulers = 4;  // of an SM: each issues one warp's instruction at a time
  constexpr int kRounds = 1024;
  const Gpu& gpu = timer.gpu();
  const Size lanes = gpu.card().sms() * kSchedulers * kWarp;
  const Grid full{gpu.card().resident_blocks()};
  return {{static_cast<double>(lanes), Basis::idle_units,
           fmt::format("{} SMs x {} schedulers x {} lanes, against one lane", gpu.card().sms(), kSchedulers, kWarp)},
          {"one thread", [&gpu] { return fma_load(gpu, Element::fp32, {.threads = 1}, kRounds).work; }},
          {"every SM full", [&gpu, full] { return fma_load(gpu, Element::fp32, full, kRounds).work; },
           static_cast<double>(full.blocks * full.threads)}};
}

Lesson divergence_lesson(GpuTimer& timer) {
  const Gpu& gpu = timer.gpu();
  return {{kPaths, Basis::idle_units, fmt::format("each warp runs {} branches in turn, against one", kPaths)},
          {"a branch by thread", [&gpu] { return branches(gpu, 1); }},
          {"a branch by warp", [&gpu] { return branches(gpu, kWarp); }}};
}

Lesson softmax_lesson(GpuTimer& timer) {
  const Gpu& gpu = timer.gpu();
  const Size sms = gpu.card().sms();
  const Size blocks_per_row = std::max<Size>(gpu.card().resident_blocks() / kSoftmaxRows, 2);
  return {{std::max(1.0, 1.0 * sms / kSoftmaxRows), Basis::idle_units,
           fmt::format("{} SMs at work, against {}", sms, kSoftmaxRows)},
          {"one block a row", [&gpu] { return softmax(gpu, 1); }},
          {fmt::format("{} blocks a row", blocks_per_row),
           [&gpu, blocks_per_row] { return softmax(gpu, blocks_per_row); }}};
}

Lesson graph_lesson(GpuTimer& timer) {
  constexpr int kLaunches = 200;
  constexpr double kLaunchUs = 2.5;
  constexpr double kNodeUs = 1;
  const Gpu& gpu = timer.gpu();
  const auto launches = [&gpu] { return repeated(tiny_kernel(gpu, {gpu.card().sms()}), kLaunches); };
  return {{kLaunchUs / kNodeUs, Basis::rule_of_thumb,
           fmt::format("a launch from C++ takes about {} µs, and a graph's node about {} µs", kLaunchUs, kNodeUs)},
          {fmt::format("{} launches", kLaunches), launches},
          {"one graph", [&gpu, launches] { return gpu.as_graph(launches()); }}};
}

}  // namespace gpuwhy::bench
