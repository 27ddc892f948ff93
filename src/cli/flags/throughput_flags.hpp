// The flags that add tokens per second and MFU to a report.
#pragma once

#include "analysis/job/throughput.hpp"
#include "cli/flags/model_flags.hpp"

namespace gpuwhy {

struct ThroughputFlags {
  ModelFlags model;
  std::optional<double> tokens_per_step;
  std::optional<std::int64_t> gpus;

  void add_to(std::vector<Option>& options);
  // Reads the model's config. Throws Error.
  ThroughputOptions options() const;
};

}  // namespace gpuwhy
