#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analysis/load/assess_use.hpp"
#include "analysis/load/xid_loads.hpp"
#include "analysis/load/xid_owners.hpp"
#include "base/format.hpp"
#include "model/xid_burst.hpp"

namespace gpuwhy {
namespace {

struct Sighting {
  XidEvent event;
  std::size_t input = 0;
  std::optional<Nanoseconds> log_start;  // of telemetry that showed the code from its first reading
};

// Rotated or overlapping logs may hold the same incident twice.
std::vector<XidEvent> fold(std::vector<Sighting> sightings) {
  std::ranges::stable_sort(sightings, [](const Sighting& a, const Sighting& b) {
    return std::tie(a.event.clock, a.event.time) < std::tie(b.event.clock, b.event.time);
  });
  // DCGM goes on showing the last code, so a log that starts with it repeats what an earlier log saw.
  const auto timed = std::ranges::find_if(sightings, [](const Sighting& it) { return it.event.time.has_value(); });
  if (timed != sightings.end()) {
    const Nanoseconds first = *timed->event.time;
    std::erase_if(sightings, [&](const Sighting& it) { return it.log_start >= first; });
  }
  std::vector<XidEvent> bursts;
  std::size_t input = 0;  // of the last burst
  for (auto& [event, own_input, log_start] : sightings) {
    if (!event.last_time) event.last_time = event.time;
    const bool inside =
        !bursts.empty() && bursts.back().clock == event.clock && event.time && event.time <= bursts.back().last_time;
    if (!inside && (bursts.empty() || !follows(bursts.back(), event))) {
      bursts.push_back(std::move(event));
      input = own_input;
      continue;
    }
    XidEvent& burst = bursts.back();
    const bool repeated = own_input != input && inside && (event.time == burst.time || event.time < burst.last_time);
    for (const auto count : {&XidEvent::lines, &XidEvent::dropped, &XidEvent::dropped_lines})
      burst.*count = repeated ? std::max(burst.*count, event.*count) : burst.*count + event.*count;
    burst.last_time = std::max(burst.last_time, event.last_time);
  }
  return bursts;
}

int gravity(XidClass xid_class) {
  using enum XidClass;
  constexpr XidClass kOrder[] = {hardware, driver, capacity, unknown, application, informational};
  return static_cast<int>(std::ranges::find(kOrder, xid_class) - kOrder);
}

class ErrorFinder {
 public:
  ErrorFinder(std::span<const Recording> recordings, std::span<const WatchedGpu> gpus, const UseReport& use)
      : recordings_(recordings), gpus_(gpus), use_(use), owners_(recordings, gpus, use) {}

  XidErrors find() {
    std::map<std::tuple<Place, XidKind, bool>, Group> groups;
    for (std::size_t input = 0; input < recordings_.size(); ++input) {
      for (const XidEvent& event : recordings_[input].xids) {
        const XidOwner& owner = owners_.of(input, event);
        Group& group = groups[{place_of(owner, event), event.kind(), event.nonfatal}];
        if (group.owner == nullptr) group.owner = &owner;
        if (group.host.empty()) group.host = event.host;
        const bool standing = !event.time && !recordings_[input].gpus.empty();
        const std::optional<Interval> span = standing ? recordings_[input].gpus[0].telemetry.span() : std::nullopt;
        group.sightings.push_back({event, input, span ? std::optional(span->start) : std::nullopt});
        if (event.recovery) note_demand(demands_[place_of(owner, event)], event);
      }
    }
    std::vector<XidError> errors;
    errors.reserve(groups.size());
    for (auto& [key, group] : groups) errors.push_back(error_of(group, fold(std::move(group.sightings))));
    std::ranges::stable_sort(errors, {}, [](const XidError& error) { return gravity(error.info.xid_class); });
    warnings_.add_count(WarningId::ambiguous_gpus,
                        "marked no GPU for {}, as no monitoring log is clearly of the same node: name each monitoring "
                        "log, and each kernel log without host names, after its host",
                        unplaced_, "error");
    warnings_.add_count(WarningId::limit_reached,
                        "counted {} without listing them or matching their times: past the limit, each code of each "
                        "GPU keeps its first incidents and its last",
                        dropped_, "repeated Xid incident");
    return {std::move(errors), warnings_};
  }

 private:
  using Place = std::tuple<std::string, std::string, std::optional<std::size_t>>;  // node, address, matched GPU
  struct Group {
    const XidOwner* owner = nullptr;
    std::string host;
    std::vector<Sighting> sightings;
  };

  static Place place_of(const XidOwner& owner, const XidEvent& event) {
    return {owner.node, event.gpu, owner.gpus.empty() ? std::nullopt : std::optional(owner.gpus.front())};
  }

  // Times since boot start again at each boot, so there only the order of the lines counts.
  static void note_demand(const XidEvent*& latest, const XidEvent& event) {
    const auto end = [](const XidEvent& it) { return it.last_time ? it.last_time : it.time; };
    const bool same_boot = latest != nullptr && (event.clock != Clock::elapsed || event.time >= latest->time);
    if (!same_boot || latest->clock != event.clock || end(event) >= end(*latest)) latest = &event;
  }

  // Only the driver's latest demand stands, and it outranks the usual advice for the errors that came with it.
  void apply_demand(const XidOwner& owner, const std::vector<XidEvent>& bursts, XidError& error) const {
    const auto found = demands_.find(place_of(owner, bursts.front()));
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

  XidError error_of(const Group& group, const std::vector<XidEvent>& bursts) {
    const XidOwner& owner = *group.owner;
    const XidEvent& first = bursts.front();
    XidError error{first.code, first.gpu, group.host.empty() ? owner.name : group.host,
                   first.nonfatal ? describe_nonfatal_xid(first.code) : describe_xid(first.kind())};
    apply_demand(owner, bursts, error);
    for (const XidEvent& burst : bursts) {
      error.incidents.push_back({burst.time, burst.clock, burst.lines, burst.process});
      error.dropped += burst.dropped;
      error.dropped_lines += burst.dropped_lines;
    }
    dropped_ += error.dropped;
    if (owner.match == XidOwner::Match::ambiguous) unplaced_ += error.count();
    if (owner.match == XidOwner::Match::gpu) error.gpu_report = owner.gpus.front();
    if (!owner.gpus.empty()) strike(owner, bursts, error);
    return error;
  }

  void strike(const XidOwner& owner, const std::vector<XidEvent>& bursts, XidError& error) {
    using enum XidOwner::Match;
    XidLoads& loads = loads_.try_emplace(owner.gpus, owner.gpus, gpus_, use_).first->second;
    const auto is_alone = [&](std::size_t it) { return use_.hosts[owners_.host_of(it)].gpus.size() == 1; };
    std::set<std::size_t> struck;
    bool at_any_time = false;
    for (std::size_t i = 0; i < bursts.size(); ++i) {
      const XidMoment moment = moment_of(bursts[i], loads);
      struck.insert(moment.logged.begin(), moment.logged.end());
      unplaced_ += !moment.comparable && owner.by_time ? 1 : 0;
      at_any_time |= !moment.comparable && !owner.by_time;
      if (!moment.load || owner.match == unwatched) continue;
      XidIncident& incident = error.incidents[i];
      incident.load = moment.load;
      incident.load_age_ns = moment.load_age_ns;
      incident.load_of_host = owner.match == host && !is_alone(moment.logged.front());
    }
    if (at_any_time) struck.insert(owner.gpus.begin(), owner.gpus.end());
    for (const std::size_t it : struck) {
      if (owner.match == gpu || (owner.match == host && is_alone(it))) {
        error.struck_gpus.push_back(it);
      } else if (error.struck_hosts.empty() || error.struck_hosts.back() != owners_.host_of(it)) {
        error.struck_hosts.push_back(owners_.host_of(it));
      }
    }
  }

  // A burst may begin before the logging does, and go on into it.
  XidMoment moment_of(const XidEvent& burst, XidLoads& loads) {
    XidMoment moment = loads.at(burst);
    if (moment.comparable && moment.logged.empty() && burst.last_time != burst.time) {
      moment.logged = loads.at({.time = burst.last_time, .clock = burst.clock, .utc_offset = burst.utc_offset}).logged;
    }
    if (moment.zone_assumed) {
      warnings_.add({WarningId::unreliable_times,
                     "the kernel log names no time zone and was taken to be in UTC; save it with: journalctl -k -o "
                     "short-iso"});
    }
    if (!moment.comparable && burst.time) {
      warnings_.add({WarningId::unreliable_times,
                     "the errors and the telemetry share no clock; both need the time of day, as from dmesg -T"});
    }
    return moment;
  }

  std::span<const Recording> recordings_;
  std::span<const WatchedGpu> gpus_;
  const UseReport& use_;
  XidOwners owners_;
  std::map<std::vector<std::size_t>, XidLoads> loads_;
  std::map<Place, const XidEvent*> demands_;  // the latest
  Warnings warnings_;
  std::int64_t unplaced_ = 0;
  std::int64_t dropped_ = 0;
};

}  // namespace

XidErrors find_xid_errors(std::span<const Recording> recordings, std::span<const WatchedGpu> gpus,
                          const UseReport& use) {
  if (std::ranges::all_of(recordings, [](const Recording& recording) { return recording.xids.empty(); })) return {};
  return ErrorFinder(recordings, gpus, use).find();
}

}  // namespace gpuwhy
