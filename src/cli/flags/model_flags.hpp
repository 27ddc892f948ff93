// The flags that describe a model, shared by `mfu`, `report` and `run`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/calculators/mfu.hpp"
#include "analysis/job/throughput.hpp"
#include "cli/command.hpp"

namespace gpuwhy {

struct ModelFlags {
  std::optional<std::string> config;
  std::optional<std::string> parameters;
  std::optional<std::int64_t> layers;
  std::optional<std::int64_t> attention_width;
  std::optional<std::int64_t> seq_len;
  bool forward_only = false;

  void add_to(std::vector<Option>& options);
  // Nothing if no model was named. Throws Error for flags that contradict each other.
  std::optional<ModelRun> model_run() const;
};

// Those, and the flags that add tokens per second and MFU to a report.
struct ThroughputFlags {
  ModelFlags model;
  std::optional<double> tokens_per_step;
  std::optional<std::int64_t> gpus;

  void add_to(std::vector<Option>& options);
  // Reads the model's config. Throws Error.
  ThroughputOptions options() const;
};

}  // namespace gpuwhy
