#include "bench/monitor.hpp"

#include "base/error.hpp"
#include "base/format.hpp"

namespace gpuwhy::bench {

Monitor::Monitor(BenchRun& run, const Card& card, int own_contexts) {
  run.gpu = card.info;
  std::string failure = "NVML does not list this GPU";
  try {
    NvmlNode node = open_nvml(GpuScope::all);
    for (NvmlGpu& gpu : node.gpus) {
      if (gpu.info().uuid == run.gpu.uuid) gpu_ = std::move(gpu);
    }
  } catch (const Error& error) {
    failure = error.what();
  }
  if (!gpu_) {
    run.warnings.add({WarningId::no_telemetry, "Clock, throttle state and activity are unknown: " + failure});
  } else if (const auto users = gpu_->processes(); users && std::ssize(*users) > own_contexts) {
    run.warnings.add(WarningId::shared_gpu, "This GPU has {} besides ours. Any work of theirs lowers these figures.",
                     std::ssize(*users) - own_contexts > 1 ? "other processes" : "a process");
  }
}

Reading Monitor::read(bool activity) { return gpu_ ? gpu_->poll({.activity = activity}) : Reading{}; }

}  // namespace gpuwhy::bench
