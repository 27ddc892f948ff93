// The pieces that `top`'s screen is put together from.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/load/live_status.hpp"
#include "present/console.hpp"

namespace gpuwhy {

struct Span {
  std::string text;
  Tone tone = Tone::plain;
};
using ScreenLine = std::vector<Span>;
using ScreenLines = std::vector<ScreenLine>;

// A line of titles, then one for each GPU.
ScreenLines gpu_table(const NodeStatus& node, std::size_t width);
// Most important first, so that the end can be cut off.
ScreenLines gpu_details(const GpuStatus& gpu, std::size_t width);

Span verdict_span(const Judgement& judgement);
Span verdict_span(const GpuStatus& gpu);
// What was seen: "kernels run, but on 3% of the SMs".
std::string reason_for(const Judgement& it);
std::string reason_for(const GpuStatus::Now& now);
std::string_view advice_for(const Judgement& judgement);  // may be empty

// A whole number and its unit, or a dash.
std::string format_whole(std::optional<double> value, std::string_view unit);

}  // namespace gpuwhy
