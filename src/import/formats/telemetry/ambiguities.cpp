#include "import/formats/telemetry/ambiguities.hpp"

#include <algorithm>
#include <cmath>

namespace gpuwhy::telemetry {
namespace {

bool looks_like_fractions(const Gpu& gpu) {
  const std::vector<Reading>& track = gpu.telemetry.track();
  return gpu.telemetry.max(Metric::gpu_util) <= 0.01 && std::ranges::any_of(track, [](const Reading& r) {
           return r[Metric::gpu_util] > 0.0 && r[Metric::gpu_util] < 0.01;
         });
}

bool share_sensors(const Gpu& a, const Gpu& b) {
  const auto same = [&](Metric metric) {
    const std::optional<double> first = a.telemetry.mean(metric);
    const std::optional<double> second = b.telemetry.mean(metric);
    return first && second && std::abs(*first - *second) <= *first / 1000;
  };
  return a.device.host == b.device.host && same(Metric::power_watts) && same(Metric::temperature_c);
}

}  // namespace

Warnings ambiguities_in(const std::vector<Gpu>& gpus, Source source, bool names_partitions) {
  Warnings warnings;
  if (source != Source::wandb && std::ranges::any_of(gpus, looks_like_fractions)) {
    warnings.add(
        WarningId::ambiguous_values,
        "utilization never passes 1 and was read as percent; if it is a fraction, end its column's name in \"ratio\"");
  }
  if (is_amd(source) && !names_partitions && std::ranges::adjacent_find(gpus, share_sensors) != gpus.end()) {
    warnings.add(
        WarningId::ambiguous_gpus,
        "some GPUs show the same power and temperature; if they are compute partitions of one board, the sums count "
        "its power once for each. Log rocm-smi's table, or amd-smi monitor from ROCm 7, which number the partitions");
  }
  return warnings;
}

}  // namespace gpuwhy::telemetry
