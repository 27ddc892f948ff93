// What one matmul can reach on one GPU, from arithmetic alone.
#pragma once

#include <string>
#include <vector>

#include "analysis/calculators/gemm.hpp"

namespace gpuwhy {

struct GemmMachine {
  std::string name;
  Precision precision = Precision::fp16;
  double peak_tflops = 0;
  double peak_gbps = 0;
  std::int64_t sms = 0;

  double ridge() const { return peak_tflops * 1e3 / peak_gbps; }  // FLOPs per byte at which the roofs meet
};

struct GemmForecast {
  GemmShape shape;
  GemmTiling tiling;
  double bytes = 0;        // the least traffic
  double math_ns = 0;      // at the peak rate
  double memory_ns = 0;    // at peak bandwidth
  double tiled_ns = 0;     // the longer of the two, once math pays for empty parts of tiles and waves
  std::string misaligned;  // the letters of the sizes that are: "NK"

  double intensity() const { return shape.flops() / bytes; }
  bool memory_bound() const { return memory_ns > math_ns; }
  double tiled_tflops() const { return shape.flops() / tiled_ns / 1e3; }
};

GemmForecast forecast_gemm(const GemmShape& shape, const GemmTile& tile, const GemmMachine& machine);

// The shape padded to alignment if it is misaligned, then its neighbours that fill the SMs better.
std::vector<GemmForecast> better_gemms(const GemmShape& shape, const GemmTile& tile, const GemmMachine& machine);

}  // namespace gpuwhy
