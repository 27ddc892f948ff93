#include "present/report/best_case.hpp"

#include "base/format.hpp"
#include "present/labelled.hpp"

namespace gpuwhy {
namespace {

std::optional<double> share_of(std::optional<double> value, std::optional<double> whole) {
  return value && whole ? std::optional(*value / *whole) : std::nullopt;
}

}  // namespace

std::string render_best_case(const GpuReport& gpu, const Console& console) {
  if (!gpu.beside_layer) return "";
  const LayerComparison& best = *gpu.beside_layer;
  Table table(
      {{"beside the best case", Table::Align::left}, {"TFLOP/s"}, {"of peak"}, {"of best"}, {"tensor"}, {"DRAM"}});
  const auto add = [&](const char* label, std::optional<double> tflops, const Activity& activity) {
    table.add({label, format_number(tflops), format_percent(share_of(tflops, gpu.peaks.of(Precision::fp16))),
               format_percent(share_of(tflops, best.layer.tflops)), format_percent(activity.tensor_active),
               format_percent(activity.dram_active)});
  };
  const KernelActivity activity = gpu.work.activity.value_or(KernelActivity{});
  add("the whole job", best.job_tflops, activity.all);
  add("its matmuls", best.matmul_tflops, activity.matmul);
  add("a layer's matmuls alone", best.layer.tflops,
      {.tensor_active = best.layer.tensor_active, .dram_active = best.layer.dram_active});
  const std::string note = fmt::format(
      "The best case is {}, {} wide, on {}; {}.", best.layer.name, best.layer.width, format_count(best.tokens, "token"),
      best.job_width ? fmt::format("the job's matmuls suggest a width of {}", *best.job_width)
                     : "the job's width is unknown, so that is the fastest layer in the file");
  return "\n" + table.render(console) + paragraph(console, Tone::dim, note);
}

void write_best_case(JsonWriter& json, const GpuReport& gpu) {
  if (!gpu.beside_layer) return json.field("best_case", std::nullopt);
  const LayerComparison& best = *gpu.beside_layer;
  json.object("best_case", [&] {
    json.field("input", best.file);
    json.field("layer", best.layer.name);
    json.field("width", best.layer.width);
    json.field("tokens", best.tokens);
    json.field("tflops", best.layer.tflops);
    json.field("tensor_active", best.layer.tensor_active);
    json.field("dram_active", best.layer.dram_active);
    json.field("job_width", best.job_width);
    json.field("job_tflops", best.job_tflops);
    json.field("job_of_best", share_of(best.job_tflops, best.layer.tflops));
    json.field("matmul_tflops", best.matmul_tflops);
    json.field("matmul_of_best", share_of(best.matmul_tflops, best.layer.tflops));
  });
}

}  // namespace gpuwhy
