#include "import/config/hf_config/hf_config.hpp"

#include <algorithm>
#include <filesystem>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/config/hf_config/families.hpp"
#include "import/config/hf_config/quantization.hpp"
#include "import/core/source/folder.hpp"

namespace gpuwhy {
namespace {

using namespace hf_config;

constexpr std::size_t kLargestFile = std::size_t{4} << 20;
constexpr std::int64_t kMostLayers = 10'000;
constexpr double kMostParameters = 1e15;

struct Family {
  std::string_view model_type;
  Transformer (*read)(const ConfigKeys&);
};

constexpr Family kFamilies[] = {
    {"bert", read_bert},
    {"deepseek", read_deepseek},
    {"deepseek_v2", read_deepseek},
    {"deepseek_v3", read_deepseek},
    {"deepseek_v32", read_deepseek},
    {"distilbert", read_distilbert},
    {"gemma", read_gemma},
    {"gemma2", read_gemma2},
    {"gemma3", read_gemma3},
    {"gpt2", read_gpt2},
    {"gpt_oss", read_gpt_oss},
    {"kimi_k2", read_deepseek},
    {"llama", read_llama},
    {"llama4", read_llama4},
    {"mistral", read_llama},
    {"mixtral", read_mixtral},
    {"phi3", read_llama},
    {"qwen", read_qwen},
    {"qwen2", read_qwen2},
    {"qwen2_5_vl", read_qwen2},
    {"qwen2_moe", read_qwen2_moe},
    {"qwen2_vl", read_qwen2},
    {"qwen3", read_qwen3},
    {"qwen3_moe", read_qwen3_moe},
    {"qwen3_vl", read_qwen3},
    {"qwen3_vl_moe", read_qwen3_moe},
    {"roberta", read_bert},
    {"xlm-roberta", read_bert},
};

// "gpt_oss" and "GptOss" both become "gptoss".
std::string folded(std::string_view name) {
  std::string text = lower(name);
  std::erase_if(text, [](char c) { return c == '_' || c == '-'; });
  return text;
}

// What wrappers and ports put before a class's name, or in its place, while they leave its layers as they are. A longer
// one comes before any that it starts with.
constexpr std::string_view kWrappers[] = {"FSDP2",
                                          "FSDP",
                                          "HSDP",
                                          "DDP",
                                          "Replicate",
                                          "FullyShardedDataParallel",
                                          "DistributedDataParallel",
                                          "DataParallel",
                                          "DeepSpeedEngine",
                                          "DeepSpeed",
                                          "Sharded",
                                          "OptimizedModule",
                                          "Compiled",
                                          "CheckpointWrapper",
                                          "Checkpointed",
                                          "Wrapped",
                                          "Parametrized",
                                          "PeftModel",
                                          "Peft",
                                          "Liger",
                                          "Unsloth",
                                          "Xla",
                                          "Gaudi",
                                          "Neuron",
                                          "Flax",
                                          "TF",
                                          "_"};

// "FSDPLlamaForCausalLM" is "LlamaForCausalLM", and "DistributedDataParallel" names no class.
std::string class_name(const ConfigKeys& keys) {
  const nlohmann::json names = keys.list("architectures");
  if (names.empty() || !names.front().is_string()) return "";
  std::string_view name = names.front().get_ref<const std::string&>();
  name.remove_prefix(name.rfind('.') + 1);
  while (true) {
    const auto* wrapper =
        std::ranges::find_if(kWrappers, [&](std::string_view each) { return name.starts_with(each); });
    if (wrapper == std::end(kWrappers)) return std::string(name);
    name.remove_prefix(wrapper->size());
  }
}

// "GPT2LMHeadModel" is "GPT2".
std::string_view stem_of(std::string_view name) {
  return name.substr(0,
                     std::min({name.rfind("For"), name.find("LMHead"), name.find("DoubleHeads"), name.rfind("Model")}));
}

const Family* family_named(std::string_view name) {
  std::string wanted = folded(name);
  if (wanted.ends_with("text")) wanted.resize(wanted.size() - 4);
  for (const Family& family : kFamilies) {
    if (folded(family.model_type) == wanted) return &family;
  }
  return nullptr;
}

const Family& family_of(const ConfigKeys& keys) {
  const std::string type = keys.text("model_type");
  const std::string name = class_name(keys);
  if (type.empty() && name.empty()) keys.refuse("it has neither model_type nor architectures");
  // A class of another name is custom code, whose layers may differ from those of the type that it borrows.
  const Family* family = family_named(type.empty() ? stem_of(name) : type);
  if (family != nullptr && (name.empty() || name.starts_with("For") || family_named(stem_of(name)) != nullptr))
    return *family;

  std::vector<std::string> known;
  for (const Family& each : kFamilies) known.emplace_back(each.model_type);
  const std::string both = type.empty() || name.empty() ? name + type : fmt::format("{} ({})", name, type);
  throw Error(fmt::format("{}: unknown architecture {}", keys.file(), shorten(both, 120)),
              fmt::format("give --parameters, --layers and --attention-width instead. Known: {}", join(known, ", ")));
}

Head head_of(const ConfigKeys& keys) {
  const std::string name = class_name(keys);
  const std::int64_t labels = keys.has("id2label") ? std::ssize(keys.list("id2label")) : keys.count_or("num_labels", 2);
  if (name.empty()) return {};
  if (name.ends_with("SequenceClassification")) return {Head::Kind::sequence_labels, labels};
  if (name.ends_with("MultipleChoice")) return {Head::Kind::sequence_labels, 1};
  if (name.ends_with("NextSentencePrediction")) return {Head::Kind::sequence_labels, 2};
  if (name.ends_with("TokenClassification")) return {Head::Kind::token_labels, labels};
  if (name.ends_with("QuestionAnswering")) return {Head::Kind::token_labels, 2};
  if (name.ends_with("RewardModel")) return {Head::Kind::token_labels, 1};
  if (name.ends_with("PreTraining")) return {Head::Kind::pretraining};
  return {name.ends_with("Model") && !contains(name, "Head") ? Head::Kind::none : Head::Kind::tokens};
}

void add_decoder_head(Transformer& model, const Head& head) {
  model.predicts_tokens = head.kind == Head::Kind::unstated || head.kind == Head::Kind::tokens;
  model.other_parameters += 1.0 * model.hidden * head.labels;
}

void add_vision(const ConfigKeys& keys, Transformer& model) {
  if (model.family == "gemma3") {
    model.vision_parameters = siglip_parameters(keys.section("vision_config"), model.hidden);
    model.notes.emplace_back("The image encoder is in the total, but its FLOPs are not counted.");
  } else {
    model.notes.emplace_back("Only the language model is counted, not the image encoder.");
  }
}

// Older releases of compressed-tensors have a key of their own, and so has MLX.
std::optional<ConfigKeys> quantization_in(const ConfigKeys& keys) {
  for (const char* key : {"quantization_config", "compression_config", "quantization"}) {
    if (!keys.section(key).names().empty()) return keys.section(key);
  }
  return std::nullopt;
}

// Model Optimizer, AutoGPTQ and AutoAWQ may describe their work in a file beside config.json instead.
std::optional<ConfigKeys> quantization_beside(const std::string& file) {
  for (const char* name : {"hf_quant_config.json", "quantize_config.json", "quant_config.json"}) {
    const std::string path = std::filesystem::path(file).replace_filename(name);
    std::error_code failure;
    if (file_name(file) != "config.json" || !std::filesystem::is_regular_file(path, failure)) continue;
    return ConfigKeys::parse(path, decode_text(path, read_file(path, kLargestFile)));
  }
  return std::nullopt;
}

Transformer model_of(const ConfigKeys& keys, const std::optional<ConfigKeys>& beside) {
  const Family& family = family_of(keys);
  const ConfigKeys language = keys.has("text_config") ? keys.section("text_config") : keys;
  for (const char* key : {"num_hidden_layers", "n_layer", "n_layers"}) {
    if (language.count_or(key, 0) > kMostLayers) {
      keys.refuse(fmt::format("it has more than {} layers", format_count(kMostLayers)));
    }
  }
  Transformer model = family.read(language);
  model.family = family.model_type;
  model.tied = language.flag_or("tie_word_embeddings", keys.flag_or("tie_word_embeddings", model.tied));
  model.causal ? add_decoder_head(model, head_of(keys)) : add_encoder_head(model, head_of(keys));
  if (keys.has("vision_config")) add_vision(keys, model);
  if (model.parameters() > kMostParameters) keys.refuse("it describes more than 10^15 parameters");
  for (const std::optional<ConfigKeys>& found : {quantization_in(keys), quantization_in(language), beside}) {
    if (!found) continue;
    const ConfigKeys config = found->has("quantization") ? found->section("quantization") : *found;
    model.quantization = read_quantization(config, model, keys.has("text_config") || keys.has("vision_config"));
    break;
  }
  return model;
}

}  // namespace

Transformer parse_model_config(const std::string& file, std::string_view bytes) {
  return model_of(ConfigKeys::parse(file, decode_text(file, bytes)), std::nullopt);
}

Transformer read_model_config(const std::string& path) {
  const std::string file = is_folder(path) ? path + "/config.json" : path;
  const ConfigKeys keys = ConfigKeys::parse(file, decode_text(file, read_file(file, kLargestFile)));
  return model_of(keys, quantization_beside(file));
}

}  // namespace gpuwhy
