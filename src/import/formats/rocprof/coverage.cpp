#include "import/formats/rocprof/coverage.hpp"

#include <algorithm>
#include <tuple>

namespace gpuwhy::rocprof {

void DispatchCoverage::add(ProfilerId process, std::optional<ProfilerId> dispatch, RowTimes times) {
  constexpr ProfilerId kMaxNumber = ProfilerId{1} << 40;
  const std::optional<Interval> time = times.interval();
  if (time && dispatch >= 0 && dispatch < kMaxNumber) dispatches_.push_back({process, *dispatch, *time});
}

void DispatchCoverage::apply_to(Recording& recording) {
  const auto is_kernel = [](const GpuEvent& event) { return event.kind == EventKind::kernel; };
  for (Gpu& gpu : recording.gpus) {
    gpu.kernels_only = gpu.host == kNone && std::ranges::all_of(gpu.events, is_kernel);
  }
  std::ranges::sort(dispatches_, {}, [](const Dispatch& one) { return std::tie(one.process, one.number); });
  std::vector<Interval> runs;
  std::int64_t missing = 0;
  const Dispatch* previous = nullptr;
  for (const Dispatch& dispatch : dispatches_) {
    const bool same_process = previous != nullptr && previous->process == dispatch.process;
    const std::int64_t skipped = same_process ? std::max<std::int64_t>(dispatch.number - previous->number - 1, 0) : 0;
    if (!same_process || skipped != 0) runs.push_back(dispatch.time);
    runs.back() = {std::min(runs.back().start, dispatch.time.start), std::max(runs.back().end, dispatch.time.end)};
    missing += skipped;
    previous = &dispatch;
  }
  if (missing == 0) return;
  recording.warnings.add_count(
      WarningId::missing_data,
      "the dispatch numbers skip {}, so the ledger covers only the unbroken stretches between them", missing, "kernel");
  const std::vector<Interval> traced = merged(std::move(runs));
  for (Gpu& gpu : recording.gpus) gpu.traced = traced;
}

}  // namespace gpuwhy::rocprof
