#include "analysis/load/logged_time.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

// In a log that has pauses, a gap in the track is one if it exceeds both of these.
constexpr double kShortestPauseNs = 300.0 * kSecond;
constexpr double kTrackIntervalsInPause = 3;

double distance_ns(Nanoseconds from, Nanoseconds to) { return static_cast<double>(to) - static_cast<double>(from); }

bool has_dated_length(const TelemetrySeries& series) {
  return is_dated(series.clock()) && series.span() && series.duration();
}

// The time that the views of one GPU have accounted for so far, in nanoseconds from any fixed time.
class Covered {
 public:
  // Returns how much of it was covered already.
  double add(double start, double end) {
    double overlap = 0, first = start, last = end;
    for (auto old = starts_.lower_bound(start); old != starts_.end() && old->second <= end; old = starts_.erase(old)) {
      overlap += std::min(end, old->first) - std::max(start, old->second);
      first = std::min(first, old->second);
      last = std::max(last, old->first);
    }
    starts_[last] = first;
    return overlap;
  }

 private:
  std::map<double, double> starts_;  // by end
};

// The longest view counts in full, and each other for the time that it adds.
void share_out_time(std::vector<std::size_t> views, std::span<const WatchedGpu> gpus, UseReport& use) {
  std::erase_if(views, [&](std::size_t view) { return !has_dated_length(gpus[view].recorded.telemetry); });
  if (views.size() < 2) return;
  std::ranges::stable_sort(views, std::ranges::greater(),
                           [&](std::size_t view) { return use.gpus[view]->duration_ns; });
  const Nanoseconds origin = gpus[views.front()].recorded.telemetry.span()->start;
  Covered covered;
  for (const std::size_t view : views) {
    const TelemetrySeries& series = gpus[view].recorded.telemetry;
    // The first reading of a stretch stands for the interval before it.
    const double lead = static_cast<double>(*series.duration()) / static_cast<double>(series.count());
    double length = 0, overlap = 0;
    for (const Interval stretch : logged_stretches(series)) {
      const double start = distance_ns(origin, stretch.start) - lead, end = distance_ns(origin, stretch.end);
      length += end - start;
      overlap += covered.add(start, end);
    }
    // Where one log only follows another, their ends may still meet by less than a reading.
    if (overlap > lead / 2) use.gpus[view]->own_share = std::max(1 - overlap / length, 0.0);
  }
}

bool contradict(const DeviceInfo& a, const DeviceInfo& b) {
  if (!a.uuid.empty() && !b.uuid.empty()) return lower(a.uuid) != lower(b.uuid);
  return !a.pci_address.empty() && !b.pci_address.empty() && a.pci_address != b.pci_address;
}

std::vector<std::string> marks_of(const DeviceInfo& device) {
  std::vector<std::string> marks;
  if (!device.uuid.empty()) marks.push_back("uuid " + lower(device.uuid));
  if (!device.pci_address.empty()) marks.push_back("address " + device.pci_address);
  if (device.index) marks.push_back(fmt::format("index {}", *device.index));
  return marks;
}

void find_views_on(const HostUse& host, std::span<const WatchedGpu> gpus, UseReport& use) {
  std::map<std::string, std::size_t> marked;
  std::map<std::size_t, std::vector<std::size_t>> views;
  for (const std::size_t gpu : host.gpus) {
    const std::vector<std::string> marks = marks_of(gpus[gpu].device);
    const auto shared = std::ranges::find_if(marks, [&](const std::string& mark) {
      const auto other = marked.find(mark);
      return other != marked.end() && gpus[other->second].input != gpus[gpu].input &&
             !contradict(gpus[other->second].device, gpus[gpu].device);
    });
    use.gpus[gpu]->first_view = shared == marks.end() ? gpu : use.gpus[marked[*shared]]->first_view;
    views[use.gpus[gpu]->first_view].push_back(gpu);
    for (const std::string& mark : marks) marked[mark] = gpu;
  }
  for (auto& [first, all] : views) share_out_time(std::move(all), gpus, use);
}

// Logs that name neither host nor UUID may be of one node on several days. Only those that ran at once surely are not.
void find_followers(std::span<const WatchedGpu> gpus, UseReport& use) {
  std::map<std::tuple<std::string, std::string, std::optional<int>>, std::vector<std::size_t>> alike;
  for (const HostUse& host : use.hosts) {
    for (const std::size_t gpu : host.gpus) {
      const DeviceInfo& device = gpus[gpu].device;
      const bool placed = device.index || !device.pci_address.empty();
      const bool nameless = (host.named_by_file || !placed) && device.uuid.empty();
      if (nameless && use.gpus[gpu]->first_view == gpu && has_dated_length(gpus[gpu].recorded.telemetry))
        alike[{host.named_by_file ? device.name : host.name, device.pci_address, device.index}].push_back(gpu);
    }
  }
  const auto span_of = [&](std::size_t gpu) { return *gpus[gpu].recorded.telemetry.span(); };
  for (auto& [place, members] : alike) {
    std::ranges::stable_sort(members, {}, [&](std::size_t gpu) { return span_of(gpu).start; });
    std::priority_queue<Nanoseconds, std::vector<Nanoseconds>, std::greater<>> ends;
    for (const std::size_t gpu : members) {
      use.gpus[gpu]->follows_like = !ends.empty() && ends.top() <= span_of(gpu).start;
      if (use.gpus[gpu]->follows_like) ends.pop();
      ends.push(span_of(gpu).end);
    }
  }
}

}  // namespace

std::vector<Interval> logged_stretches(const TelemetrySeries& series) {
  if (!series.span()) return {};
  std::vector<Interval> stretches{*series.span()};
  if (series.pauses() + series.jumps() == 0) return stretches;
  std::vector<Nanoseconds> times{series.span()->start, series.span()->end};
  for (const Reading& reading : series.track()) {
    if (reading.time) times.push_back(*reading.time);
  }
  std::ranges::sort(times);
  const double interval =
      static_cast<double>(series.duration().value_or(0)) / static_cast<double>(series.track().size());
  for (std::size_t i = 1; i < times.size(); ++i) {
    if (distance_ns(times[i - 1], times[i]) <= std::max(kShortestPauseNs, kTrackIntervalsInPause * interval)) continue;
    stretches.back().end = times[i - 1];
    stretches.push_back({times[i], times.back()});
  }
  return stretches;
}

void relate_views(std::span<const WatchedGpu> gpus, std::span<const Recording> recordings, UseReport& use) {
  for (const HostUse& host : use.hosts) find_views_on(host, gpus, use);
  find_followers(gpus, use);
  const auto overlaps = [](const std::optional<GpuUse>& gpu) { return gpu && gpu->own_share < 1; };
  const auto first = std::ranges::find_if(use.gpus, overlaps);
  if (first == use.gpus.end()) return;
  const std::string& path = recordings[gpus[first - use.gpus.begin()].input].path;
  use.warnings.add(WarningId::duplicate_input,
                   "the logs of {} repeat time that another input covers, the first in {}; the totals count it once",
                   format_count(std::ranges::count_if(use.gpus, overlaps), "GPU"), path);
}

}  // namespace gpuwhy
