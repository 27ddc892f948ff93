// Measured activity, and the job beside either kind of --baseline.
#include "present/report/sections.hpp"

namespace gpuwhy {

// Of a timeline only beside a baseline, since its ledger says more.
Section activity_section(const View& view) {
  const GpuReport& gpu = view.gpu;
  const std::optional<CounterBaseline>& baseline = view.report.baseline;
  if (!gpu.work.activity || (gpu.timeline && !baseline)) return {};
  const auto& [all, matmul] = *gpu.work.activity;
  if (!all.sm_active && !all.tensor_active && !matmul.known()) return {};
  const bool amd = gpu.device.vendor == Vendor::amd;
  Table table{{{"activity while they run", kLeft},
               {"time"},
               {amd ? "matrix cores" : "tensor cores"},
               {"of baseline"},
               {amd ? "compute units" : "SMs"},
               {"of baseline"}}};
  const auto add = [&](const char* label, const Activity& activity, bool compared) {
    table.add({label, duration_cell(activity.time_ns), percent_cell(activity.tensor_active),
               compared ? percent_cell(baseline->tensor_share(activity)) : "", percent_cell(activity.sm_active),
               compared ? percent_cell(baseline->sm_share(activity)) : ""});
  };
  if (!matmul.known() || !all.time_ns || all.time_ns != matmul.time_ns) add("all kernels", all, baseline.has_value());
  if (matmul.known()) add("matmul kernels", matmul, baseline.has_value());
  if (baseline) add("the baseline's matmul kernels", baseline->matmul, false);
  if (!baseline) {
    for (const std::size_t of_baseline : {5, 3}) table.drop_column(of_baseline);
  }
  return {baseline ? "Beside the baseline" : "Activity", {table}};
}

Section layer_section(const View& view) {
  const GpuReport& gpu = view.gpu;
  if (!gpu.beside_layer) return {};
  const LayerComparison& beside = *gpu.beside_layer;
  const LayerBest& best = beside.layer;
  Table table{{{"beside the best case", kLeft}, {"TFLOP/s"}, {"of peak"}, {"of best"}, {"tensor"}, {"DRAM"}}};
  const auto add = [&](const char* label, std::optional<double> tflops, const Activity& activity) {
    table.add({label, number_cell(tflops), percent_cell(ratio_of(tflops, gpu.peaks.of(Precision::fp16))),
               percent_cell(ratio_of(tflops, best.tflops)), percent_cell(activity.tensor_active),
               percent_cell(activity.dram_active)});
  };
  const KernelActivity activity = gpu.work.activity.value_or(KernelActivity{});
  add("the whole job", beside.job_tflops, activity.all);
  add("its matmuls", beside.matmul_tflops, activity.matmul);
  add("a layer's matmuls alone", best.tflops, {.tensor_active = best.tensor_active, .dram_active = best.dram_active});
  const Note note{fmt::format(
      "The best case is {}, {} wide, on {}; {}.", best.name, best.width, format_count(beside.tokens, "token"),
      beside.job_width ? fmt::format("the job's matmuls suggest a width of {}", *beside.job_width)
                       : "the job's width is unknown, so that is the fastest layer in the file")};
  return {"Beside the baseline", {table, note}};
}

}  // namespace gpuwhy
