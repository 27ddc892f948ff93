#include "import/core/sense/events.hpp"

#include <algorithm>

namespace gpuwhy::sense {
namespace {

constexpr double kMostDeviceBytesPerNs = 1e5;
constexpr double kMostHostBytesPerNs = 2e3;
constexpr double kCoarsestClockNs = 10'000;

// Such as one in epoch time among offsets.
std::vector<Index> far_from_the_rest(const std::vector<GpuEvent>& events) {
  constexpr Nanoseconds kFarthest = 86'400 * kSecond;
  if (events.empty()) return {};
  const auto [first, last] = std::ranges::minmax_element(events, {}, &GpuEvent::start);
  if (last->start - first->start <= kFarthest) return {};
  std::vector<Nanoseconds> starts(events.size());
  std::ranges::transform(events, starts.begin(), &GpuEvent::start);
  const auto median = starts.begin() + (std::ssize(starts) - 1) / 2;
  std::ranges::nth_element(starts, median);
  std::vector<Index> far;
  for (Index i = 0; i < events.size(); ++i) {
    if (std::abs(events[i].start - *median) > kFarthest) far.push_back(i);
  }
  return far;
}

// Each limit is several times that of any GPU.
bool can_launch(const Geometry& geometry) {
  return geometry.threads() <= 4096 && geometry.blocks() <= 0x1p48 && geometry.registers <= 4096 &&
         geometry.shared_bytes <= 1 << 24;
}

class EventCheck {
 public:
  EventCheck(const Recording& recording, Screen& screen) : recording_(recording), screen_(screen) {}

  void check(Gpu& gpu) {
    refer(gpu.host, recording_.hosts.size());
    const std::size_t calls = gpu.host == kNone ? 0 : recording_.hosts[gpu.host].calls.size();
    for (GpuEvent& event : gpu.events) {
      refer(event.launch, calls);
      refer(event.collective, recording_.collectives.size());
      check_geometry(event.geometry);
      // A collective's kernel may be one of several that carry its message.
      const double ns = static_cast<double>(event.end - event.start) + kCoarsestClockNs;
      const bool with_host = event.kind == EventKind::copy_to_device || event.kind == EventKind::copy_to_host;
      const double most =
          event.kind == EventKind::kernel ? kMostBytes : ns * (with_host ? kMostHostBytesPerNs : kMostDeviceBytesPerNs);
      screen_.keep_up_to(event.bytes, std::min(most, kMostBytes), "bytes moved");
    }
    for (Index& label : gpu.labels) refer(label, gpu.host == kNone ? 0 : recording_.hosts[gpu.host].ranges.size());
    for (KernelTotals& totals : gpu.kernel_totals) check_geometry(totals.geometry);
  }

 private:
  void refer(Index& index, std::size_t size) {
    if (index == kNone || index < size) return;
    index = kNone;
    screen_.count("reference to another record");
  }

  void check_geometry(Index& geometry) {
    refer(geometry, recording_.geometries.size());
    if (geometry == kNone || can_launch(recording_.geometries[geometry])) return;
    geometry = kNone;
    screen_.count("launch configuration");
  }

  const Recording& recording_;
  Screen& screen_;
};

}  // namespace

void erase_events(Gpu& gpu, const std::vector<Index>& positions) {
  if (positions.empty()) return;
  std::vector<bool> erased(gpu.events.size());
  for (const Index position : positions) erased[position] = true;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < erased.size(); ++i) {
    if (erased[i]) continue;
    if (!gpu.labels.empty()) gpu.labels[kept] = gpu.labels[i];
    gpu.events[kept++] = gpu.events[i];
  }
  gpu.events.resize(kept);
  if (!gpu.labels.empty()) gpu.labels.resize(kept);
}

void check_events(Recording& recording, Screen& screen) {
  std::int64_t strays = 0;
  for (Gpu& gpu : recording.gpus) {
    EventCheck(recording, screen).check(gpu);
    if (recording.kind == SourceKind::run) continue;  // its windows may lie days apart, and each bounds its own events
    const std::vector<Index> far = far_from_the_rest(gpu.events);
    strays += std::ssize(far);
    erase_events(gpu, far);
  }
  recording.warnings.add_count(WarningId::skipped_rows, "skipped {} with a timestamp more than a day from the others",
                               strays, "GPU event");
}

}  // namespace gpuwhy::sense
