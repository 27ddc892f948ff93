#include <algorithm>
#include <cmath>
#include <memory>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/flags/gpu_flags.hpp"
#include "present/calculators.hpp"

namespace gpuwhy {
namespace {

// These keep the count of tiles far inside 64 bits.
constexpr std::int64_t kLargestSize = 1'000'000'000;
constexpr double kLargestResult = 1e15;
constexpr std::int64_t kLargestTile = 4096;

struct GemmFlags {
  std::optional<std::int64_t> m, n, k, batch, sms;
  GpuFlags gpu;
  std::optional<std::string> tile;
  bool json = false;
};

GemmShape shape_of(const GemmFlags& flags) {
  const GemmShape shape{.m = *flags.m, .n = *flags.n, .k = *flags.k, .batch = flags.batch.value_or(1)};
  if (std::max({shape.m, shape.n, shape.k}) > kLargestSize || 1.0 * shape.m * shape.n * shape.batch > kLargestResult) {
    throw Error("that matmul is too large", "keep each size to 10^9 and the result to 10^15 elements");
  }
  return shape;
}

GemmTile tile_of(const std::string& text) {
  const auto side = [&](std::string_view digits) {
    const double size = parse_number(digits).value_or(0);
    if (size >= 1 && size <= kLargestTile && size == std::floor(size)) return static_cast<std::int64_t>(size);
    throw bad_value("--tile", text, fmt::format("give two sizes from 1 to {}, such as 256x128", kLargestTile));
  };
  const std::string lowered = lower(text);
  const std::vector<std::string_view> sides = split(lowered, 'x');
  return {side(sides.size() == 2 ? sides[0] : ""), side(sides.back())};
}

GemmMachine machine_of(const GemmFlags& flags) {
  const Peaks peaks = flags.gpu.peaks();
  if (!peaks.reference_tflops() || !peaks.memory_gbps || (!flags.sms && !peaks.sms)) {
    throw Error("the GPU is not known", "add --gpu NAME, or all of --peak-tflops, --peak-gbps and --sms");
  }
  return {.name = peaks.spec != nullptr ? std::string(peaks.spec->name) : "the given GPU",
          .precision = peaks.reference,
          .peak_tflops = *peaks.reference_tflops(),
          .peak_gbps = *peaks.memory_gbps,
          .sms = flags.sms ? std::min(*flags.sms, kLargestSize) : *peaks.sms};
}

}  // namespace

Command gemm_command() {
  const auto flags = std::make_shared<GemmFlags>();
  Command command{.name = "gemm",
                  .summary = "Tiles, waves and roofline of one matmul, [M,K] x [K,N]",
                  .examples = {"gpuwhy gemm 1793 1793 1793 --gpu a100-sxm",
                               "gpuwhy gemm 16384 50257 768 --gpu h100-sxm --dtype fp8 --tile 128x128"},
                  .options = {{"M", "", "Rows of the result", &flags->m, true},
                              {"N", "", "Columns of the result", &flags->n, true},
                              {"K", "", "The size that is summed over", &flags->k, true}}};
  flags->gpu.add_to(command.options);
  command.options.push_back({"--sms", "N", "Number of SMs, in place of the built-in figure", &flags->sms});
  command.options.push_back(
      {"--tile", "MxN", "The part of the result that one block computes (default 256x128)", &flags->tile});
  command.options.push_back({"--batch", "N", "Number of such matmuls in one kernel (default 1)", &flags->batch});
  command.options.push_back({"--json", "", "Print JSON", &flags->json});
  command.run = [flags] {
    const GemmShape shape = shape_of(*flags);
    const GemmTile tile = flags->tile ? tile_of(*flags->tile) : GemmTile{};
    const GemmMachine machine = machine_of(*flags);
    print_result(flags->json ? gemm_json(shape, tile, machine)
                             : render_gemm(shape, tile, machine, Console::of(stdout)));
    return 0;
  };
  return command;
}

}  // namespace gpuwhy
