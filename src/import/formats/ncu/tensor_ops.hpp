// The sm__ops_path_tensor_* metrics, which count the tensor cores' FLOPs exactly.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/units.hpp"

namespace gpuwhy {

// A file can give the same FLOPs several times: as a total, and split by instruction, result type or sparsity.
struct TensorMetric {
  Precision precision = Precision::fp16;
  std::uint8_t split = 0;  // metrics with the same split count different FLOPs
  bool per_cycle = false;
  std::size_t name_hash = 0;
};

std::optional<TensorMetric> find_tensor_metric(std::string_view name);

struct TensorFlops {
  double flops = 0;
  Precision precision = Precision::fp16;
};

class TensorOps {
 public:
  void set(const TensorMetric& metric, double value);
  // In the precision that has the most. Unknown if none were counted, as the kernel may have used another.
  std::optional<TensorFlops> total(std::optional<double> elapsed_cycles) const;

 private:
  struct Count {
    TensorMetric metric;
    double value = 0;
  };

  std::vector<Count> counts_;
};

}  // namespace gpuwhy
