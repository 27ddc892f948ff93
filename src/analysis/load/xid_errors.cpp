#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/load/assess_use.hpp"
#include "analysis/load/gpu_use.hpp"
#include "base/calendar.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "model/xid_burst.hpp"

namespace gpuwhy {
namespace {

// A reading counts for an event this many of the track's intervals later: logging often stops when a GPU fails.
constexpr double kReachIntervals = 3;
constexpr Nanoseconds kLeastReach = 5 * kSecond;
// Finding the load takes a pass over the track, and nobody reads more incidents than this.
constexpr std::size_t kMostLoads = 2000;

using Key = std::tuple<std::string, std::string, XidKind, bool>;  // host, GPU, kind, nonfatal

// Rotated or overlapping logs may hold the same incident twice.
std::vector<XidEvent> fold(std::vector<XidEvent> events) {
  std::ranges::stable_sort(events, [](const XidEvent& a, const XidEvent& b) {
    return std::tie(a.clock, a.time) < std::tie(b.clock, b.time);
  });
  std::vector<XidEvent> bursts;
  for (XidEvent& event : events) {
    if (!event.last_time) event.last_time = event.time;
    const bool inside =
        !bursts.empty() && bursts.back().clock == event.clock && event.time && event.time <= bursts.back().last_time;
    if (!inside && (bursts.empty() || !follows(bursts.back(), event))) {
      bursts.push_back(std::move(event));
      continue;
    }
    bursts.back().lines += event.lines;
    bursts.back().last_time = std::max(bursts.back().last_time, event.last_time);
  }
  return bursts;
}

std::string_view short_host(std::string_view host) { return host.substr(0, host.find('.')); }

bool may_be_same(std::string_view a, std::string_view b) {
  return a.empty() || b.empty() || short_host(a) == short_host(b);
}

bool is_dated(Clock clock) { return clock == Clock::utc || clock == Clock::local; }

// The event's time on the telemetry's clock. Where only one side knows its zone, the other is taken to share it.
std::optional<Nanoseconds> on_clock_of(const TelemetrySeries& series, const XidEvent& event) {
  if (!event.time || !series.span() || event.clock == Clock::elapsed || series.clock() == Clock::elapsed)
    return std::nullopt;
  const Interval span = *series.span();
  const Nanoseconds time = *event.time + (series.clock() == Clock::utc ? 0 : event.utc_offset);
  if (is_dated(event.clock) && is_dated(series.clock())) return time;
  if (event.clock == Clock::time_of_day || series.clock() == Clock::time_of_day) {
    if (span.length() >= kDay) return std::nullopt;
    return span.start + ((time - span.start) % kDay + kDay) % kDay;
  }
  CalendarDate date = date_at(time);
  std::optional<Nanoseconds> result;
  for (const Nanoseconds edge : {span.start, span.end}) {
    date.year = date_at(edge).year;
    const std::optional<std::int64_t> day = days_since_epoch(date);
    if (day && !(result >= span.start)) result = *day * kDay + time % kDay;
  }
  return result;
}

// The latest reading that says anything, at or shortly before the time.
const Reading* reading_before(const TelemetrySeries& series, Nanoseconds time) {
  const double interval =
      static_cast<double>(series.duration().value_or(0)) / static_cast<double>(series.track().size());
  const double reach = std::max<double>(kLeastReach, kReachIntervals * interval);
  const Reading* latest = nullptr;
  for (const Reading& reading : series.track()) {
    if (!reading.time || *reading.time > time || static_cast<double>(time) - static_cast<double>(*reading.time) > reach)
      continue;
    const bool tells = utilization_of(reading) || reading[Metric::power_watts] || reading[Metric::sm_active];
    if (tells && (latest == nullptr || reading.time >= latest->time)) latest = &reading;
  }
  return latest;
}

int gravity(XidClass xid_class) {
  using enum XidClass;
  constexpr XidClass kOrder[] = {hardware, driver, capacity, unknown, application, informational};
  return static_cast<int>(std::ranges::find(kOrder, xid_class) - kOrder);
}

class ErrorFinder {
 public:
  ErrorFinder(std::span<const WatchedGpu> gpus, const UseReport& use) : gpus_(gpus), use_(use) {}

  XidErrors find_in(std::span<const Recording> recordings) {
    std::map<Key, std::vector<XidEvent>> groups;
    for (const Recording& recording : recordings) {
      for (const XidEvent& event : recording.xids) {
        groups[{event.host, event.gpu, event.kind(), event.nonfatal}].push_back(event);
        if (event.recovery) note_demand(event);
      }
    }
    std::vector<XidError> errors;
    errors.reserve(groups.size());
    for (auto& group : groups) errors.push_back(error_of(fold(std::move(group.second))));
    std::ranges::stable_sort(errors, {}, [](const XidError& error) { return gravity(error.info.xid_class); });
    return {std::move(errors), warnings_};
  }

 private:
  // Times since boot start again at each boot, so there only the order of the lines counts.
  void note_demand(const XidEvent& event) {
    const XidEvent*& latest = demands_[{event.host, event.gpu}];
    const auto end = [](const XidEvent& it) { return it.last_time ? it.last_time : it.time; };
    const bool same_boot = latest != nullptr && (event.clock != Clock::elapsed || event.time >= latest->time);
    if (!same_boot || latest->clock != event.clock || end(event) >= end(*latest)) latest = &event;
  }

  // Only the driver's latest demand stands, and it outranks the usual advice for the errors that came with it.
  void apply_demand(const std::vector<XidEvent>& bursts, XidError& error) const {
    const auto found = demands_.find({error.host, error.gpu});
    if (found == demands_.end()) return;
    const XidEvent& demand = *found->second;
    if (error.code == kRecoveryXid) {
      error.recovery = bursts.front().recovery;
      if (error.recovery > Recovery::none && error.recovery != demand.recovery) error.info = describe_replaced_demand();
      return;
    }
    const auto beside = [&](const XidEvent& burst) { return follows(burst, demand) || follows(demand, burst); };
    if (demand.recovery != Recovery::none && std::ranges::any_of(bursts, beside)) error.recovery = demand.recovery;
  }

  XidError error_of(const std::vector<XidEvent>& bursts) {
    const XidEvent& first = bursts.front();
    XidError error{first.code, first.gpu, first.host,
                   first.nonfatal ? describe_nonfatal_xid(first.code) : describe_xid(first.kind())};
    apply_demand(bursts, error);
    const std::vector<std::size_t> own = gpus_named_by(first);
    const std::optional<std::size_t> host = own.empty() ? host_of(first) : std::nullopt;
    const std::vector<std::size_t>& gpus = host ? use_.hosts[*host].gpus : own;
    const bool one_of_several = host && gpus.size() > 1;
    if (!own.empty()) error.gpu_report = own.front();
    for (const XidEvent& burst : bursts) {
      XidIncident incident{burst.time, burst.clock, burst.lines, burst.process};
      if (!gpus.empty() && find_load(burst, gpus, incident)) {
        if (host) error.struck_hosts = {*host};
        if (!one_of_several) error.struck_gpus = gpus;
      }
      incident.load_of_host = incident.load && one_of_several;
      error.incidents.push_back(std::move(incident));
    }
    return error;
  }

  // Several, if the GPU is in several inputs.
  std::vector<std::size_t> gpus_named_by(const XidEvent& event) const {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < gpus_.size(); ++i) {
      const DeviceInfo& device = gpus_[i].device;
      const bool same_place = device.pci_address.empty()
                                  ? device.index && event.gpu == fmt::format("GPU {}", *device.index)
                                  : event.gpu == device.pci_address;
      const bool same = !event.uuid.empty() && !device.uuid.empty()
                            ? lower(event.uuid) == lower(device.uuid)
                            : same_place && may_be_same(event.host, device.host);
      if (same && use_.gpus[i]) found.push_back(i);
    }
    // Every host of a fleet has the same addresses.
    const auto elsewhere = [&](std::size_t gpu) { return gpus_[gpu].device.host != gpus_[found.front()].device.host; };
    if (std::ranges::any_of(found, elsewhere)) found.clear();
    return found;
  }

  // For telemetry that gives no addresses. A lone host may go by another name there, as an instance does by its id.
  std::optional<std::size_t> host_of(const XidEvent& event) const {
    for (std::size_t i = 0; i < use_.hosts.size(); ++i) {
      const HostUse& host = use_.hosts[i];
      const DeviceInfo& device = gpus_[host.gpus.front()].device;
      const bool named = !host.name.empty() && short_host(host.name) == short_host(event.host);
      const bool comparable = !device.pci_address.empty() || (!device.uuid.empty() && !event.uuid.empty());
      if (!comparable && (named || use_.hosts.size() == 1)) return i;
    }
    return std::nullopt;
  }

  // False if the event lies outside the time of the telemetry.
  bool find_load(const XidEvent& event, const std::vector<std::size_t>& gpus, XidIncident& incident) {
    if (++lookups_ > kMostLoads) {
      warnings_.add(WarningId::limit_reached, "looked up the load only for the first {} Xid incidents",
                    format_count(kMostLoads));
      return true;
    }
    std::vector<Load> loads;
    bool comparable = false;
    for (const std::size_t index : gpus) {
      const TelemetrySeries& series = gpus_[index].recorded.telemetry;
      const std::optional<Nanoseconds> time = on_clock_of(series, event);
      if (!time) continue;
      comparable = true;
      if (series.clock() == Clock::utc && event.clock != Clock::utc) {
        warnings_.add(
            WarningId::unreliable_times,
            "the kernel log names no time zone and was taken to be in UTC; save it with: journalctl -k -o short-iso");
      }
      if (const Reading* reading = reading_before(series, *time)) {
        loads.push_back(load_of(*reading, *use_.gpus[index]));
        incident.load_age_ns = std::max(incident.load_age_ns, *time - *reading->time);
      }
    }
    if (!loads.empty()) incident.load = mean_load(loads);
    if (!comparable && event.time) {
      warnings_.add(WarningId::unreliable_times,
                    "the errors and the telemetry share no clock; both need the time of day, as from dmesg -T");
    }
    return !comparable || !loads.empty();
  }

  std::span<const WatchedGpu> gpus_;
  const UseReport& use_;
  std::map<std::pair<std::string, std::string>, const XidEvent*> demands_;  // the latest, by host and GPU
  Warnings warnings_;
  std::size_t lookups_ = 0;
};

}  // namespace

XidErrors find_xid_errors(std::span<const Recording> recordings, std::span<const WatchedGpu> gpus,
                          const UseReport& use) {
  return ErrorFinder(gpus, use).find_in(recordings);
}

}  // namespace gpuwhy
