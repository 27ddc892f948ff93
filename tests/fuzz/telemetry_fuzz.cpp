#include "analysis/load/gpu_use.hpp"
#include "import/formats.hpp"
#include "import/formats/telemetry/units.hpp"
#include "report_checks.hpp"

namespace gpuwhy::fuzz {
namespace {

void check(const Gpu& gpu) {
  for (std::size_t i = 0; i < kMetricCount; ++i) {
    const auto metric = static_cast<Metric>(i);
    if (metric == Metric::memory_total_bytes || metric == Metric::throttle_reasons) continue;  // sums of others
    const std::optional<double> mean = gpu.telemetry.mean(metric);
    require(!mean || plausible(metric, *mean), "a mean is one that a GPU could give");
  }
  const GpuUse use = use_of(gpu, identify_device(gpu.device), {});
  for (const auto& share : {use.utilization, use.saturation.value, use.idle_share, use.slowed_share}) {
    require(!share || (*share >= 0 && *share <= 1 + 1e-9), "a share is from 0 to 1");
  }
}

}  // namespace

void run(std::string_view bytes) {
  const ImportOptions options{.columns = {"timestamp", "index", "utilization.gpu"}};
  Input input("fuzz", "", read_from(bytes), options);
  for (const Format* format : {&kNvidiaSmiXml, &kPrometheusText, &kJsonLog, &kListing, &kDelimitedLog, &kAlignedLog,
                               &kNvidiaSmiBoxes, &kRocmListing, &kHeaderlessLog}) {
    if (!format->detect(input.head())) continue;
    const Recording recording = finished(format->read(input));
    check_report(recording);
    for (const Gpu& gpu : recording.gpus) check(gpu);
    return;
  }
}

}  // namespace gpuwhy::fuzz
