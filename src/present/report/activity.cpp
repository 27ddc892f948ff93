#include "present/report/activity.hpp"

#include "base/format.hpp"

namespace gpuwhy {
namespace {

void write_means(JsonWriter& json, const Activity& activity) {
  json.field("time_ns", activity.time_ns);
  json.field("sm_active", activity.sm_active);
  json.field("tensor_active", activity.tensor_active);
  json.field("dram_active", activity.dram_active);
}

}  // namespace

std::string render_activity(const Report& report, const GpuReport& gpu, const Console& console) {
  if (!gpu.work.activity || (gpu.timeline && !report.baseline)) return "";
  const bool amd = gpu.device.vendor == Vendor::amd;
  std::vector<Table::Column> columns{{"activity while they run", Table::Align::left}, {"time"}};
  for (const char* unit : {amd ? "matrix cores" : "tensor cores", amd ? "compute units" : "SMs"}) {
    columns.push_back({unit});
    if (report.baseline) columns.push_back({"of baseline"});
  }
  Table table(std::move(columns));
  const auto add = [&](std::string label, const Activity& activity, bool is_baseline = false) {
    std::vector<std::string> cells{std::move(label), format_duration(activity.time_ns)};
    for (const auto& [share, of_baseline] :
         {std::pair(activity.tensor_active, report.baseline.value_or(CounterBaseline{}).tensor_share(activity)),
          std::pair(activity.sm_active, report.baseline.value_or(CounterBaseline{}).sm_share(activity))}) {
      cells.push_back(format_percent(share));
      if (report.baseline) cells.push_back(is_baseline ? "" : format_percent(of_baseline));
    }
    table.add(std::move(cells));
  };
  const auto& [all, matmul] = *gpu.work.activity;
  if (!all.sm_active && !all.tensor_active && !matmul.known()) return "";
  if (!matmul.known() || !all.time_ns || all.time_ns != matmul.time_ns) add("all kernels", all);
  if (matmul.known()) add("matmul kernels", matmul);
  if (report.baseline) add("the baseline's matmul kernels", report.baseline->matmul, true);
  return "\n" + table.render(console);
}

void write_activity(JsonWriter& json, const Report& report, const GpuReport& gpu) {
  if (!gpu.work.activity) return json.field("activity", std::nullopt);
  const auto write = [&](std::string_view key, const Activity& activity) {
    json.object(key, [&] {
      write_means(json, activity);
      json.field("sm_of_baseline", report.baseline.value_or(CounterBaseline{}).sm_share(activity));
      json.field("tensor_of_baseline", report.baseline.value_or(CounterBaseline{}).tensor_share(activity));
    });
  };
  json.object("activity", [&] {
    write("all", gpu.work.activity->all);
    write("matmul", gpu.work.activity->matmul);
  });
}

void write_baseline(JsonWriter& json, const Report& report) {
  if (!report.baseline) return json.field("baseline", std::nullopt);
  json.object("baseline", [&] {
    json.field("input", report.baseline->input);
    write_means(json, report.baseline->matmul);
  });
}

}  // namespace gpuwhy
