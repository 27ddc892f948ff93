#include "present/html/page_heat_map.hpp"

#include <algorithm>
#include <cmath>

namespace gpuwhy {
namespace {

constexpr std::size_t kMostCells = 40'000;
constexpr std::size_t kMostRows = 100;
constexpr double kLevels = 9999;  // in the longest step

// Each row is the mean of `fold` steps, in whole units. Ranks stop recording together, and differ in how many steps
// they lose at the start, so their last steps are lined up.
void write_column(JsonWriter& json, const std::vector<StepLoad>& loads, std::size_t steps, std::size_t fold,
                  double unit_ns) {
  const std::size_t missing = steps - loads.size();
  for (std::size_t first = 0; first < steps; first += fold) {
    double count = 0, length_ns = 0, compute_ns = 0, exposed_ns = 0;
    for (std::size_t step = std::max(first, missing); step < std::min(first + fold, steps); ++step, ++count) {
      const StepLoad& load = loads[step - missing];
      length_ns += static_cast<double>(load.length_ns);
      compute_ns += load.compute_ns;
      exposed_ns += load.exposed_ns;
    }
    for (const double ns : {length_ns, compute_ns, exposed_ns})
      json.value(count > 0 ? std::llround(ns / count / unit_ns) : -1);
  }
}

}  // namespace

void write_heat_map(JsonWriter& json, const Report& report) {
  std::vector<std::size_t> gpus;
  std::size_t steps = 0;
  Nanoseconds longest_ns = 1;
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    const std::vector<StepLoad>& loads = report.gpus[i].step_loads;
    if (loads.empty()) continue;
    gpus.push_back(i);
    steps = std::max(steps, loads.size());
    longest_ns = std::max(longest_ns, std::ranges::max(loads, {}, &StepLoad::length_ns).length_ns);
  }
  if (gpus.size() < 2) return;
  const std::size_t rows = std::clamp<std::size_t>(kMostCells / gpus.size(), 1, kMostRows);
  const std::size_t fold = (steps + rows - 1) / rows;
  const double unit_ns = static_cast<double>(longest_ns) / kLevels;
  json.object("heat", [&] {
    json.field("gpus", gpus);
    json.field("steps", steps);
    json.field("fold", fold);
    json.field("unit_ns", unit_ns);
    json.array("cells", [&] {
      for (const std::size_t gpu : gpus) write_column(json, report.gpus[gpu].step_loads, steps, fold, unit_ns);
    });
  });
}

}  // namespace gpuwhy
