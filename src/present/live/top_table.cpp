
#include "base/format.hpp"
#include "base/text.hpp"
#include "present/live/top_parts.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kWidthForClock = 92;
constexpr std::size_t kWidthForNames = 116;
constexpr std::size_t kNameWidth = 22;

struct Column {
  std::string_view title;
  std::size_t width;
  std::string (*cell)(const GpuStatus::Now&);
  std::size_t needs_width = 0;
};

template <Metric Share>
std::string percent(const GpuStatus::Now& now) {
  return format_percent(now.reading[Share]);
}

// Without counters, the power and heat estimate stands in for SM activity.
std::string sm_cell(const GpuStatus::Now& now) {
  if (now.saturation.evidence != Evidence::inferred) return percent<Metric::sm_active>(now);
  return "~" + format_percent(now.saturation.value);
}

std::string format_tflops(const std::optional<TflopsRange>& range) {
  if (!range) return std::string(kUnknown);
  return range->high < 1 ? "<1" : fmt::format("{:.0f}-{:.0f}", range->low, range->high);
}

constexpr std::array kColumns{
    Column{"Util", 5, percent<Metric::gpu_util>},
    Column{"SM", 6, sm_cell},
    Column{"Tensor", 7, percent<Metric::tensor_active>},
    Column{"DRAM", 5, percent<Metric::dram_active>},
    Column{"~TFLOP/s", 10, [](const GpuStatus::Now& now) { return format_tflops(now.tflops); }},
    Column{"Power", 7, [](const GpuStatus::Now& now) { return format_whole(now.reading[Metric::power_watts], " W"); }},
    Column{"Temp", 6, [](const GpuStatus::Now& now) { return format_whole(now.reading[Metric::temperature_c], "°C"); }},
    Column{"MHz", 6, [](const GpuStatus::Now& now) { return format_whole(now.reading[Metric::sm_clock_mhz], ""); },
           kWidthForClock},
    Column{"Mem", 5, [](const GpuStatus::Now& now) { return format_percent(memory_share_of(now.reading)); }},
};

std::string name_cell(std::string_view name, std::size_t width) {
  if (name.starts_with("NVIDIA ")) name.remove_prefix(7);
  return width < kWidthForNames ? "" : "  " + pad_right(shorten(printable(name), kNameWidth), kNameWidth);
}

ScreenLine row_of(const GpuStatus& gpu, std::size_t width) {
  std::string cells = pad_left(std::to_string(*gpu.gpu.device.index), 3) + name_cell(gpu.gpu.device.name, width);
  for (const Column& column : kColumns) {
    if (width >= column.needs_width) cells += pad_left(' ' + column.cell(gpu.now), column.width);
  }
  ScreenLine row{{cells + "  "}, verdict_span(gpu)};
  if (!gpu.now.mig.empty()) row.push_back({" MIG", Tone::dim});
  if (!gpu.xids.empty()) row.push_back({" Xid", Tone::bad});
  return row;
}

}  // namespace

ScreenLines gpu_table(const NodeStatus& node, std::size_t width) {
  std::string titles = "GPU" + name_cell("Name", width);
  for (const Column& column : kColumns) {
    if (width >= column.needs_width) titles += pad_left(column.title, column.width);
  }
  ScreenLines lines{{{titles + "  Verdict", Tone::dim}}};
  for (const GpuStatus& gpu : node.gpus) lines.push_back(row_of(gpu, width));
  return lines;
}

Span verdict_span(const GpuStatus& gpu) {
  switch (gpu.contact) {
    case Contact::up:
      return verdict_span(gpu.now.judgement);
    case Contact::waiting:
      return {"no sample yet", Tone::dim};
    case Contact::silent:
      return {"not answering", Tone::bad};
    default:
      return {"lost", Tone::bad};
  }
}

std::string format_whole(std::optional<double> value, std::string_view unit) {
  return value ? fmt::format("{:.0f}{}", *value, unit) : std::string(kUnknown);
}

}  // namespace gpuwhy
