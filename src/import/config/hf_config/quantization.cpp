#include "import/config/hf_config/quantization.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "import/config/hf_config/matrices.hpp"
#include "import/config/hf_config/module_set.hpp"
#include "import/config/hf_config/quantization_schemes.hpp"

namespace gpuwhy::hf_config {
namespace {

constexpr double kMostMatching = 3e6;  // in the units of ModuleSet::cost: about a second

double stored_bytes(const WeightMatrix& matrix, const WeightFormat& format) {
  const auto blocks = [](double size, double block) { return block > 0 ? std::ceil(size / block) : 1; };
  const double scales = blocks(matrix.inputs, format.inputs) * blocks(matrix.outputs, format.outputs);
  return (matrix.inputs * matrix.outputs * format.bits + scales * format.scale_bits) / 8;
}

std::optional<QuantizedWeights> quantized_weights(const ConfigKeys& config, const Transformer& model, bool multimodal) {
  const std::vector<QuantizationRule> rules = quantization_rules(config, model);
  const std::vector<WeightMatrix> matrices = matrices_of(model);
  const double names_to_match = (multimodal ? 3.0 : 1.0) * matrices.size();
  std::vector<ModuleSet> sets;
  double cost = 0;
  for (const QuantizationRule& rule : rules) {
    ModuleSet& set = sets.emplace_back();
    for (const std::string& pattern : rule.modules) {
      set.add(pattern);
      if ((cost + set.cost()) * names_to_match > kMostMatching) return std::nullopt;
    }
    cost += set.cost();
  }
  if (cost * names_to_match > kMostMatching) return std::nullopt;

  QuantizedWeights weights;
  for (const WeightMatrix& matrix : matrices) {
    const std::vector<std::string> names = multimodal ? multimodal_names(matrix.name) : std::vector{matrix.name};
    const auto set = std::ranges::find_if(sets, [&](const ModuleSet& each) {
      return std::ranges::any_of(names, [&](const std::string& name) { return each.contains(name); });
    });
    if (set == sets.end() || !rules[set - sets.begin()].format) continue;
    const double copies = matrix.routed ? model.experts->count : 1;
    StoredWeights& part = matrix.routed ? weights.experts : weights.others;
    part.parameters += copies * matrix.inputs * matrix.outputs;
    part.bytes += copies * stored_bytes(matrix, *rules[set - sets.begin()].format);
  }
  // Rules that fit nothing name their modules in a way that is not known here.
  const bool quantizes =
      std::ranges::any_of(rules, [](const QuantizationRule& rule) { return rule.format.has_value(); });
  if (quantizes && weights.experts.parameters + weights.others.parameters == 0) return std::nullopt;
  return weights;
}

}  // namespace

Quantization read_quantization(const ConfigKeys& config, const Transformer& model, bool multimodal) {
  const std::string method = quantization_method(config);
  try {
    return {method, quantized_weights(config, model, multimodal), quantized_cache_bits(config)};
  } catch (const Error&) {
    return {.method = method};
  }
}

}  // namespace gpuwhy::hf_config
