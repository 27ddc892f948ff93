#include "import/config/hf_config/quantization_schemes.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace gpuwhy::hf_config {
namespace {

using Rules = std::vector<QuantizationRule>;

constexpr WeightFormat kFp8ByTensor{8, 32, 0, 0};
constexpr WeightFormat kEightBitsByRow{8, 32};
constexpr WeightFormat kMxfp4{4, 8, 32};
constexpr WeightFormat kMxfp8{8, 8, 32};
constexpr std::int64_t kUnquantizedBits = 16;

// Most tools leave the output layer alone unless they are told otherwise.
QuantizationRule in_layers(std::optional<WeightFormat> format) { return {{"layers", "h"}, format}; }

// Also of a list of lists.
std::vector<std::string> names_under(const ConfigKeys& config, const std::string& key) {
  std::vector<std::string> names;
  for (const nlohmann::json& item : config.list(key)) {
    for (const nlohmann::json& name : item) {  // a string iterates over itself
      if (name.is_string()) names.push_back(name.get<std::string>());
    }
  }
  return names;
}

// -1 is one group for a whole row.
double group_size(const ConfigKeys& config, double fallback) {
  for (const char* key : {"group_size", "q_group_size"}) {
    if (config.has(key)) return config.equals(key, -1) ? 0 : config.count_or(key, 0);
  }
  return fallback;
}

double weight_bits(const ConfigKeys& config, const std::vector<std::string>& keys) {
  const std::int64_t bits = config.size(keys);
  if (bits > 32) config.refuse("a weight has more than 32 bits");
  return bits;
}

WeightFormat in_blocks(const ConfigKeys& config, const std::string& key, double bits) {
  const nlohmann::json sides = config.list(key);
  const auto is_side = [](const nlohmann::json& side) { return side.is_number_unsigned() && side > 0; };
  if (!sides.is_array() || sides.size() != 2 || !is_side(sides[0]) || !is_side(sides[1])) {
    config.refuse(key + " is not two sizes");
  }
  // Scales for each row's short runs are the one-byte exponents of the MX formats.
  return {bits, sides[0] == 1 && sides[1] == 32 ? 8.0 : 32.0, sides[1].get<double>(), sides[0].get<double>()};
}

// A list of modules, each with settings of its own, as one rule for each format.
template <typename FormatOf>
void add_by_module(const ConfigKeys& modules, const FormatOf& format_of, Rules& rules) {
  std::map<std::optional<WeightFormat>, std::vector<std::string>> by_format;
  for (const std::string& name : modules.names()) by_format[format_of(modules.section(name))].push_back(name);
  for (auto& [format, names] : by_format) rules.push_back({std::move(names), format});
}

// AWQ, GPTQ and AutoRound: integers, with a 16-bit scale and a zero point for each group.
Rules grouped_integers(const ConfigKeys& config) {
  const auto format_of = [&](const ConfigKeys& own) -> std::optional<WeightFormat> {
    const double bits = weight_bits(own.has("bits") ? own : config, {"bits", "w_bit"});
    if (bits >= kUnquantizedBits) return std::nullopt;
    const bool is_float = contains((own.has("data_type") ? own : config).text("data_type"), "fp");
    const double scale_bits = is_float ? 8 : 16 + (config.flag_or("zero_point", true) ? bits : 0);
    return WeightFormat{bits, scale_bits, group_size(own, group_size(config, 128))};
  };
  Rules rules(1);  // first, those that it leaves out
  const ConfigKeys dynamic = config.section("dynamic");
  for (const std::string& key : dynamic.names()) {
    if (key.starts_with("-:")) {
      rules.front().modules.push_back("re:" + key.substr(2));
    } else {
      rules.push_back({{"re:" + key.substr(key.starts_with("+:") ? 2 : 0)}, format_of(dynamic.section(key))});
    }
  }
  add_by_module(config.section("extra_config"), format_of, rules);
  if (config.flag_or("lm_head", false)) rules.push_back({{"lm_head"}, format_of(config)});
  const std::vector<std::string> chosen = names_under(config, "modules_in_block_to_quantize");
  rules.push_back(chosen.empty() ? in_layers(format_of(config)) : QuantizationRule{chosen, format_of(config)});
  return rules;
}

Rules bitsandbytes(const ConfigKeys& config, const Transformer& model) {
  if (model.family == "llama4" || model.family == "gpt_oss") {
    config.refuse("whether fused experts are quantized depends on the loader");
  }
  const auto says = [&](const std::string& key) { return config.flag_or(key, config.flag_or('_' + key, false)); };
  if (says("load_in_8bit")) return {in_layers(kEightBitsByRow)};
  if (!says("load_in_4bit")) config.refuse("it names neither 4 nor 8 bits");
  // Double quantization stores the scales in a byte, with a float for every 256 of them.
  return {in_layers(WeightFormat{4, says("bnb_4bit_use_double_quant") ? 8 + 32.0 / 256 : 32, 64})};
}

std::optional<WeightFormat> group_format(const ConfigKeys& group) {
  if (!group.has("weights")) return std::nullopt;
  const ConfigKeys weights = group.section("weights");
  const double bits = weight_bits(weights, {"num_bits"});
  if (bits >= kUnquantizedBits) return std::nullopt;
  if (weights.text("strategy") == "block") return in_blocks(weights, "block_structure", bits);
  const double size = group_size(weights, 0);
  if (weights.text("type") == "float" && size > 0 && size <= 32) return WeightFormat{bits, 8, size};  // NVFP4 and MX
  const double scale_bits = 16 + (weights.flag_or("symmetric", true) ? 0 : bits);
  return WeightFormat{bits, scale_bits, size, weights.text("strategy") == "tensor" ? 0.0 : 1.0};
}

Rules compressed_tensors(const ConfigKeys& config) {
  const std::string sparsity = config.section("sparsity_config").text("format");
  if (!sparsity.empty() && sparsity != "dense") config.refuse("its weights are sparse");
  const ConfigKeys groups = config.section("config_groups");
  Rules by_name, by_class;
  for (const std::string& name : groups.names()) {
    if (!groups.section(name).has("targets")) config.refuse("a group names no targets");
    std::vector<std::string> targets = names_under(groups.section(name), "targets");
    const std::optional<WeightFormat> format = group_format(groups.section(name));
    if (std::erase(targets, "Linear") > 0) by_class.push_back({{"*"}, format});
    by_name.push_back({std::move(targets), format});
  }
  if (by_name.empty() && !quantized_cache_bits(config)) config.refuse("it has no config_groups");
  by_name.insert(by_name.end(), by_class.begin(), by_class.end());
  return by_name;
}

std::optional<WeightFormat> modelopt_format(const ConfigKeys& config) {
  const std::string algorithm = lower(config.text("quant_algo"));
  if (contains(algorithm, "nvfp4")) return WeightFormat{4, 8, group_size(config, 16)};
  if (contains(algorithm, "mxfp4")) return kMxfp4;
  if (algorithm == "mxfp8") return kMxfp8;
  if (algorithm == "fp8") return kFp8ByTensor;
  if (algorithm.starts_with("fp8_pb") || algorithm == "fp8_block_scales") return WeightFormat{8, 32, 128, 128};
  for (const char* start : {"fp8", "int8", "w8a"}) {
    if (algorithm.starts_with(start)) return kEightBitsByRow;
  }
  if (algorithm.starts_with("w4a") || algorithm.starts_with("int4"))
    return WeightFormat{4, 16, group_size(config, 128)};
  if (algorithm != "no_quant") config.refuse("its quant_algo is not known");
  return std::nullopt;
}

Rules modelopt(const ConfigKeys& config) {
  Rules rules;
  add_by_module(config.section("quantized_layers"), modelopt_format, rules);
  if (!rules.empty()) return rules;
  if (!config.has("quant_algo") || lower(config.text("quant_algo")) == "mixed_precision")
    return compressed_tensors(config);
  return {in_layers(modelopt_format(config))};
}

Rules rules_of_method(const ConfigKeys& config, const Transformer& model) {
  const std::string method = quantization_method(config);
  for (const char* start : {"awq", "gptq", "auto-round", "intel/auto-round"}) {
    if (method.starts_with(start)) return grouped_integers(config);
  }
  if (method == "bitsandbytes") return bitsandbytes(config, model);
  if (method == "compressed-tensors") return compressed_tensors(config);
  if (method.starts_with("modelopt")) return modelopt(config);
  if (method == "fp8") {
    return {in_layers(config.has("weight_block_size") ? in_blocks(config, "weight_block_size", 8) : kFp8ByTensor)};
  }
  if (method == "fbgemm-fp8" || method == "eetq") return {in_layers(kEightBitsByRow)};
  if (method == "mxfp8") return {in_layers(kMxfp8)};
  if (method == "mxfp4") return {model.experts ? QuantizationRule{{"experts"}, kMxfp4} : in_layers(kMxfp4)};
  config.refuse("its method is not known");
}

}  // namespace

std::string quantization_method(const ConfigKeys& config) {
  std::string method = lower(config.text("quant_method"));
  std::ranges::replace(method, '_', '-');
  if (!method.empty()) return method;
  if (config.has("load_in_4bit") || config.has("load_in_8bit")) return "bitsandbytes";
  if (config.has("desc_act")) return "gptq";
  if (config.has("quant_algo") || config.has("kv_cache_quant_algo")) return "modelopt";
  return config.has("config_groups") ? "compressed-tensors" : "";
}

std::vector<QuantizationRule> quantization_rules(const ConfigKeys& config, const Transformer& model) {
  Rules rules = rules_of_method(config, model);
  for (const char* key :
       {"modules_to_not_convert", "llm_int8_skip_modules", "ignored_layers", "ignore", "exclude_modules"}) {
    if (config.has(key)) rules.insert(rules.begin(), {names_under(config, key), std::nullopt});
  }
  return rules;
}

std::optional<double> quantized_cache_bits(const ConfigKeys& config) {
  const ConfigKeys scheme = config.section("kv_cache_scheme");
  if (scheme.has("num_bits")) return weight_bits(scheme, {"num_bits"});
  const std::string algorithm = lower(config.text("kv_cache_quant_algo") + config.text("kv_cache_scheme"));
  if (algorithm == "fp8" || algorithm == "int8") return 8;
  return algorithm == "nvfp4" ? std::optional(4.5) : std::nullopt;
}

}  // namespace gpuwhy::hf_config
