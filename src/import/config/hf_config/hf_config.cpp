#include "import/config/hf_config/hf_config.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/config/hf_config/families.hpp"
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

std::string class_name(const ConfigKeys& keys) {
  const nlohmann::json names = keys.list("architectures");
  return !names.empty() && names.front().is_string() ? names.front().get<std::string>() : "";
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
  if (family != nullptr && (name.empty() || family_named(stem_of(name)) != nullptr)) return *family;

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

}  // namespace

Transformer read_model_config(const std::string& path) {
  const std::string file = is_folder(path) ? path + "/config.json" : path;
  const ConfigKeys keys = ConfigKeys::parse(file, decode_text(file, read_file(file, kLargestFile)));
  const Family& family = family_of(keys);
  const ConfigKeys language = keys.has("text_config") ? keys.section("text_config") : keys;
  if (language.count_or("num_hidden_layers", 0) > kMostLayers) {
    keys.refuse(fmt::format("it has more than {} layers", format_count(kMostLayers)));
  }
  Transformer model = family.read(language);
  model.family = family.model_type;
  model.tied = language.flag_or("tie_word_embeddings", keys.flag_or("tie_word_embeddings", model.tied));
  model.causal ? add_decoder_head(model, head_of(keys)) : add_encoder_head(model, head_of(keys));
  if (keys.has("vision_config")) add_vision(keys, model);
  if (model.parameters() > kMostParameters) keys.refuse("it describes more than 10^15 parameters");
  return model;
}

}  // namespace gpuwhy
