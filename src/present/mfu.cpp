#include <cmath>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "present/calculators.hpp"

namespace gpuwhy {
namespace {

std::string percent(double share) { return fmt::format("{:.{}f}%", share * 100, share < 0.01 ? 2 : 1); }

std::string parameter_count(double count) {
  if (count >= 0.9995e12) return format_number(count / 1e12) + "T";
  return count >= 0.9995e9 ? format_number(count / 1e9) + "B" : format_number(count / 1e6) + "M";
}

std::string beside_typical(double mfu) {
  const std::string_view place = mfu < kTypicalMfuLow ? "below" : mfu > kTypicalMfuHigh ? "above" : "within";
  return fmt::format("{} the {:.0f}-{:.0f}% that LLM training typically reaches", place, kTypicalMfuLow * 100,
                     kTypicalMfuHigh * 100);
}

std::string headline(const MfuAnswer& answer) {
  const std::optional<Mfu> result = answer.mfu();
  if (const std::optional<double> bandwidth = answer.bandwidth_utilization()) {
    return fmt::format("Bandwidth utilization {}{}", percent(*bandwidth),
                       result ? " · MFU " + percent(result->mfu) : "");
  }
  if (!result) return fmt::format("{} parameters", format_count(std::llround(answer.model_run.parameters)));
  const std::string mfu = "MFU " + percent(result->mfu);
  return answer.model_run.mode == RunMode::training ? mfu + ", " + beside_typical(result->mfu) : mfu;
}

std::string model_line(const ModelRun& model_run) {
  std::string text = parameter_count(model_run.parameters) + " parameters";
  if (model_run.model) text = model_run.model->family + ", " + text;
  if (model_run.active_parameters < model_run.parameters) {
    text += fmt::format(", {} active per token", parameter_count(model_run.active_parameters));
  }
  if (model_run.model && model_run.model->experts) {
    text += fmt::format(" ({} of {} experts)", model_run.model->experts->per_token, model_run.model->experts->count);
  }
  return text;
}

std::string convention(const ModelRun& model_run) {
  const std::string text = fmt::format("PaLM's: {} FLOPs per token, with N = {}{}", model_run.formula(),
                                       parameter_count(model_run.active_parameters),
                                       model_run.model ? " (active parameters, embeddings included)" : "");
  if (!model_run.counts_attention()) return text + "; attention is left out";
  return text + fmt::format(", L = {} layers, W = {} (heads x head size) and T = {} tokens; masked attention counts",
                            *model_run.layers, *model_run.attention_width, *model_run.seq_len);
}

std::string other_conventions(const Mfu& result) {
  std::vector<std::string> parts;
  const auto add = [&](std::optional<double> share, std::string_view what) {
    if (share) parts.push_back(fmt::format("{} without {}", percent(*share), what));
  };
  add(result.without_attention, "attention");
  add(result.without_masked_attention, "masked attention");
  add(result.without_input_embedding, "the input embedding");
  return join(parts, ", ");
}

std::string hfu_line(const MfuAnswer& answer) {
  if (answer.recompute) {
    return fmt::format("{}, counting recomputation ({})", percent(*answer.hfu(*answer.recompute)),
                       name_of(*answer.recompute));
  }
  const double full = *answer.hfu(Recompute::full);
  if (full > 1) return "the same as MFU; too high for every layer to have been recomputed";
  return fmt::format("the same as MFU without recomputation; {} if every layer is recomputed", percent(full));
}

const Quantization* quantization_of(const ModelRun& model_run) {
  return model_run.model && model_run.model->quantization ? &*model_run.model->quantization : nullptr;
}

std::string method_of(const Quantization& quantization) {
  return quantization.method.empty() ? "an unnamed method" : shorten(printable(quantization.method), 40);
}

std::string weights_read(const MfuAnswer& answer, std::optional<double> bytes) {
  if (!bytes) return "weights of unknown size";
  const Quantization* quantization = quantization_of(answer.model_run);
  if (quantization == nullptr)
    return fmt::format("{} of {}-bit weights", format_bytes(bytes), answer.decode.weight_bytes * 8);
  return fmt::format("{} of weights ({})", format_bytes(bytes), method_of(*quantization));
}

std::string quantization_note(const Quantization& quantization, const MfuAnswer& answer) {
  if (!quantization.weights) {
    return fmt::format(
        "The weights are quantized with {}, and the config does not tell their size in a form that gpuwhy "
        "knows. For bandwidth utilization, give --weight-bits.",
        method_of(quantization));
  }
  const auto& [experts, others] = *quantization.weights;
  const double quantized = experts.parameters + others.parameters;
  if (quantized == 0) return "The config leaves the weights unquantized.";
  return fmt::format(
      "The size of the weights is an estimate from the config: {} parameters at {:.3g} bits with their scales, "
      "and the rest at {}.",
      parameter_count(quantized), (experts.bytes + others.bytes) * 8 / quantized, answer.decode.weight_bytes * 8);
}

std::string decode_lines(const MfuAnswer& answer, const Console& console) {
  const DecodeTraffic traffic = decode_traffic(answer.model_run, answer.decode);
  std::string reads = weights_read(answer, traffic.weight_bytes);
  if (traffic.cache_bytes) {
    const std::string bits =
        answer.decode.cache_bytes == 2 ? "" : fmt::format("{}-bit ", answer.decode.cache_bytes * 8);
    reads += fmt::format(" and {} of {}KV cache", format_bytes(traffic.cache_bytes), bits);
  }
  std::string out = labelled(console, "each step", fmt::format("reads {}, at batch {}", reads, answer.decode.batch));
  if (!answer.peak_gbps || !traffic.total()) return out;
  const double ceiling = answer.gpus * *answer.peak_gbps * 1e9 / *traffic.total() * answer.decode.batch;
  return out + labelled(console, "ceiling",
                        fmt::format("{} tokens/s at this batch size, at {:.0f} GB/s per GPU", format_number(ceiling),
                                    *answer.peak_gbps));
}

std::string typical_line(const MfuAnswer& answer) {
  const double at_peak = answer.gpus * *answer.peak_tflops * 1e12 / answer.model_run.flops();
  return fmt::format(
      "{} to {} tokens/s would be {:.0f}-{:.0f}% MFU", format_count(std::llround(at_peak * kTypicalMfuLow)),
      format_count(std::llround(at_peak * kTypicalMfuHigh)), kTypicalMfuLow * 100, kTypicalMfuHigh * 100);
}

std::vector<std::string> notes_of(const MfuAnswer& answer) {
  const ModelRun& model_run = answer.model_run;
  std::vector<std::string> notes = model_run.model ? model_run.model->notes : std::vector<std::string>{};
  if (!model_run.counts_attention()) {
    notes.push_back(fmt::format("To count attention, give {}.",
                                model_run.layers ? "--seq-len" : "--layers, --attention-width and --seq-len"));
  }
  if (model_run.mode == RunMode::decode) {
    if (const Quantization* quantization = quantization_of(model_run)) {
      notes.push_back(quantization_note(*quantization, answer));
    }
    if (!decode_traffic(model_run, answer.decode).cache_bytes) {
      notes.emplace_back("Reads of the KV cache are left out; they need --config and --seq-len.");
    }
    if (model_run.model && model_run.model->experts && answer.decode.batch > 1) {
      notes.emplace_back("The weights read are an estimate that assumes even routing to experts.");
    }
    if (!answer.peak_gbps) notes.emplace_back("For bandwidth utilization, give --gpu or --peak-gbps.");
  }
  if (!answer.tokens_per_second) notes.emplace_back("For MFU, give --tokens-per-second and --gpu.");
  return notes;
}

}  // namespace

std::string render_mfu(const MfuAnswer& answer, const Console& console) {
  const ModelRun& model_run = answer.model_run;
  std::string out = paragraph(console, Tone::bold, headline(answer)) + '\n';
  out += labelled(console, "model", model_line(model_run));
  out += labelled(console, "per token",
                  fmt::format("{} GFLOP ({})", format_number(model_run.flops() / 1e9), name_of(model_run.mode)));
  if (const std::optional<Mfu> result = answer.mfu()) {
    out += labelled(console, "per GPU",
                    fmt::format("{} of {} TFLOP/s{}, at {} tokens/s", format_number(result->tflops_per_gpu),
                                format_number(answer.peak_tflops), answer.gpu.empty() ? "" : " (" + answer.gpu + ")",
                                format_number(*answer.tokens_per_second / answer.gpus)));
    if (model_run.mode == RunMode::training) out += labelled(console, "HFU", hfu_line(answer));
    if (const std::string others = other_conventions(*result); !others.empty()) {
      out += labelled(console, "other counts", others);
    }
  }
  if (model_run.mode == RunMode::training && answer.peak_tflops)
    out += labelled(console, "typical", typical_line(answer));
  if (model_run.mode == RunMode::decode) out += decode_lines(answer, console);
  out += labelled(console, "convention", convention(model_run));
  const std::vector<std::string> notes = notes_of(answer);
  if (!notes.empty()) out += '\n' + paragraph(console, Tone::plain, join(notes, " "));
  return out;
}

std::string mfu_json(const MfuAnswer& answer) {
  const ModelRun& model_run = answer.model_run;
  const std::optional<Mfu> result = answer.mfu();
  const Mfu variants = result.value_or(Mfu{});
  return json_document([&](JsonWriter& json) {
    json.field("schema", 1);
    json.field("family", model_run.model ? std::optional(model_run.model->family) : std::nullopt);
    json.field("parameters", std::llround(model_run.parameters));
    json.field("active_parameters", std::llround(model_run.active_parameters));
    json.field("layers", model_run.layers);
    json.field("attention_width", model_run.attention_width);
    json.field("seq_len", model_run.seq_len);
    json.field("pass", name_of(model_run.mode));
    json.field("convention", model_run.formula());
    json.field("flops_per_token", model_run.flops());
    json.field("tokens_per_second", answer.tokens_per_second);
    json.field("gpus", answer.gpus);
    json.field("peak_tflops", answer.peak_tflops);
    json.field("tflops_per_gpu", result ? std::optional(result->tflops_per_gpu) : std::nullopt);
    json.field("mfu", result ? std::optional(result->mfu) : std::nullopt);
    json.field("mfu_without_attention", variants.without_attention);
    json.field("mfu_without_masked_attention", variants.without_masked_attention);
    json.field("mfu_without_input_embedding", variants.without_input_embedding);
    json.field("typical_mfu", std::vector{kTypicalMfuLow, kTypicalMfuHigh});
    json.field("recompute", name_of(answer.recompute.value_or(Recompute::none)));
    json.field("hfu", answer.hfu(answer.recompute.value_or(Recompute::none)));
    if (model_run.mode == RunMode::decode) {
      const DecodeTraffic traffic = decode_traffic(model_run, answer.decode);
      json.field("batch", answer.decode.batch);
      const Quantization* quantization = quantization_of(model_run);
      json.field("quantization", quantization != nullptr ? std::optional(quantization->method) : std::nullopt);
      json.field("weight_bytes_per_step", traffic.weight_bytes);
      json.field("kv_cache_bytes_per_step", traffic.cache_bytes);
      json.field("peak_gbps", answer.peak_gbps);
      json.field("bandwidth_utilization", answer.bandwidth_utilization());
    }
    json.field("notes", notes_of(answer));
  });
}

}  // namespace gpuwhy
