// A real job beside the result of `bench transformer`.
#pragma once

#include <optional>
#include <string>

#include "model/attainable.hpp"

namespace gpuwhy {

struct GpuReport;
struct Account;
struct Report;

struct LayerComparison {
  std::string file;
  LayerBest layer;  // the one nearest to the job's width; the fastest if that is unknown
  std::int64_t tokens = 0;
  std::optional<std::int64_t> job_width;
  std::optional<double> job_tflops;     // over the window
  std::optional<double> matmul_tflops;  // while its matmuls run
};

// Sets the GPU's best case, and warns in the report if it is no fair comparison.
void compare_with_layers(const LayerBaseline& baseline, const Account& account, GpuReport& gpu, Report& report);

}  // namespace gpuwhy
