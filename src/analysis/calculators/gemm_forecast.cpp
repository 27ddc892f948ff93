#include "analysis/calculators/gemm_forecast.hpp"

#include <algorithm>

namespace gpuwhy {

GemmForecast forecast_gemm(const GemmShape& shape, const GemmTile& tile, const GemmMachine& machine) {
  GemmForecast forecast{.shape = shape, .tiling = tiling_of(shape, tile, machine.sms)};
  // Narrow operands give a 16-bit result.
  const double width = element_bytes(machine.precision);
  forecast.bytes = shape.elements() * width + 1.0 * shape.m * shape.n * shape.batch * std::max(2 - width, 0.0);
  forecast.math_ns = shape.flops() / (machine.peak_tflops * 1e3);
  forecast.memory_ns = forecast.bytes / machine.peak_gbps;
  forecast.tiled_ns = std::max(forecast.memory_ns, forecast.math_ns / forecast.tiling.efficiency());
  // A size of 1 makes a vector, which has no rows to align.
  const auto check = [&](char letter, std::int64_t size) {
    if (size > 1 && size % alignment_of(machine.precision) != 0) forecast.misaligned += letter;
  };
  check('M', shape.m);
  check('N', shape.n);
  check('K', shape.k);
  return forecast;
}

std::vector<GemmForecast> better_gemms(const GemmShape& shape, const GemmTile& tile, const GemmMachine& machine) {
  const auto pad = [&](std::int64_t size) { return size > 1 ? round_up(size, alignment_of(machine.precision)) : 1; };
  const GemmShape aligned{.m = pad(shape.m), .n = pad(shape.n), .k = pad(shape.k), .batch = shape.batch};
  std::vector<GemmShape> shapes;
  if (aligned != shape) shapes.push_back(aligned);
  const GemmShape trimmed{
      .m = shape.m / tile.m * tile.m, .n = shape.n / tile.n * tile.n, .k = aligned.k, .batch = shape.batch};
  if (trimmed.m > 0 && trimmed.n > 0 &&
      tiling_of(trimmed, tile, machine.sms).waves < tiling_of(shape, tile, machine.sms).waves) {
    shapes.push_back(trimmed);
  }
  for (const GemmShape& fuller : fuller_shapes(aligned, tile, machine.sms)) {
    if (std::ranges::find(shapes, fuller) == shapes.end()) shapes.push_back(fuller);
  }
  std::vector<GemmForecast> forecasts;
  forecasts.reserve(shapes.size());
  for (const GemmShape& each : shapes) forecasts.push_back(forecast_gemm(each, tile, machine));
  return forecasts;
}

}  // namespace gpuwhy
