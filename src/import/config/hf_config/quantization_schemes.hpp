// What each tool's quantization_config says, in one form.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "import/config/hf_config/config_keys.hpp"
#include "model/transformer.hpp"

namespace gpuwhy::hf_config {

// How a matrix is stored. One scale serves a block of `inputs` by `outputs` weights, where 0 means all.
struct WeightFormat {
  double bits = 0;
  double scale_bits = 0;  // with the zero point, if there is one
  double inputs = 0;
  double outputs = 1;

  auto operator<=>(const WeightFormat&) const = default;
};

struct QuantizationRule {
  std::vector<std::string> modules;    // as ModuleSet takes them
  std::optional<WeightFormat> format;  // nothing: they stay as they were
};

// Empty if the config names none.
std::string quantization_method(const ConfigKeys& config);

// The first rule that picks a matrix holds for it. Throws Error if the config does not tell how weights are stored.
std::vector<QuantizationRule> quantization_rules(const ConfigKeys& config, const Transformer& model);

std::optional<double> quantized_cache_bits(const ConfigKeys& config);

}  // namespace gpuwhy::hf_config
