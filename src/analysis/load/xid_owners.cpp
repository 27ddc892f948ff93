#include "analysis/load/xid_owners.hpp"

#include <algorithm>
#include <set>

#include "analysis/load/logged_time.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

using Match = XidOwner::Match;

// Positions arrive in order.
void add_once(std::vector<std::size_t>& positions, std::size_t position) {
  if (positions.empty() || positions.back() != position) positions.push_back(position);
}

template <typename Map, typename Key>
const std::vector<std::size_t>& listed_under(const Map& map, const Key& key) {
  static const std::vector<std::size_t> kNothing;
  const auto found = map.find(key);
  return found == map.end() ? kNothing : found->second;
}

bool is_kernel_log(const Recording& recording) { return recording.kind == SourceKind::log && recording.gpus.empty(); }

// The name that its lines give, if they give just one; empty if they give none.
std::optional<std::string> only_host_of(const Recording& recording) {
  std::string_view seen;
  std::string only;
  for (const XidEvent& event : recording.xids) {
    if (event.host.empty() || event.host == seen) continue;
    seen = event.host;
    if (!only.empty() && !is_same_host(only, plain_host(seen))) return std::nullopt;
    if (only.empty()) only = plain_host(seen);
  }
  return only;
}

}  // namespace

XidOwners::XidOwners(std::span<const Recording> recordings, std::span<const WatchedGpu> gpus, const UseReport& use)
    : gpus_(gpus),
      use_(use),
      host_of_(gpus.size()),
      names_of_host_(use.hosts.size()),
      has_addresses_(use.hosts.size()),
      has_uuids_(use.hosts.size()),
      has_kernel_log_(use.hosts.size()) {
  index_gpus();
  index_files(recordings);
  find_origins(recordings);
}

void XidOwners::index_gpus() {
  for (std::size_t host = 0; host < use_.hosts.size(); ++host) {
    if (!use_.hosts[host].named_by_file) names_of_host_[host] = {plain_host(use_.hosts[host].name)};
    has_nameless_host_ |= use_.hosts[host].named_by_file;
    hosts_by_short_name_[std::string(short_host(plain_host(use_.hosts[host].name)))].push_back(host);
    for (const std::size_t gpu : use_.hosts[host].gpus) {
      const DeviceInfo& device = gpus_[gpu].device;
      host_of_[gpu] = host;
      views_[use_.gpus[gpu]->first_view].push_back(gpu);
      add_once(hosts_of_input_[gpus_[gpu].input], host);
      if (device.index) gpus_by_place_[{host, fmt::format("GPU {}", *device.index)}].push_back(gpu);
      if (!device.uuid.empty()) {
        has_uuids_[host] = true;
        gpus_by_uuid_[lower(device.uuid)].push_back(gpu);
      }
      if (device.pci_address.empty()) continue;
      has_addresses_[host] = true;
      gpus_by_place_[{host, device.pci_address}].push_back(gpu);
      add_once(hosts_by_address_[device.pci_address], host);
    }
    if (!has_addresses_[host]) without_addresses_.push_back(host);
  }
}

void XidOwners::index_files(std::span<const Recording> recordings) {
  std::vector<PathParts> paths;
  for (const Recording& recording : recordings) paths.push_back(parts_of(recording.path));
  shared_folders_ = shared_folders(paths);
  std::map<std::size_t, Positions> inputs_of_host;
  for (const auto& [input, hosts] : hosts_of_input_) {
    if (hosts.size() == 1) inputs_of_host[hosts.front()].push_back(input);
  }
  for (const auto& [host, inputs] : inputs_of_host) {
    if (use_.hosts[host].named_by_file) {
      const PathParts& path = paths[inputs.front()];
      names_of_host_[host] = node_names_in(path, std::min(shared_folders_, std::max<std::size_t>(path.size(), 2) - 2));
      const std::vector<std::string> model = names_within(gpus_[use_.hosts[host].gpus.front()].device.name);
      std::erase_if(names_of_host_[host],
                    [&](const std::string& name) { return std::ranges::count(model, name) != 0; });
    }
    for (const std::size_t input : inputs) {
      for (std::size_t i = use_.hosts.size() == 1 ? 0 : shared_folders_; i < paths[input].size(); ++i) {
        add_once(hosts_by_part_[lower(paths[input][i])], host);
        for (std::string& name : names_within(paths[input][i])) add_once(hosts_by_words_[std::move(name)], host);
      }
    }
  }
}

// A folder or a file of that very name is the host's. A name within another must leave no choice.
XidOwners::Positions XidOwners::hosts_by_alias(std::string_view name, bool only_nameless) const {
  constexpr std::size_t kMostAtOnce = 16;  // more logs than one node would keep, unless one after another
  const Positions& whole = listed_under(hosts_by_part_, name);
  const Positions& found = whole.empty() ? listed_under(hosts_by_words_, name) : whole;
  if (found.size() > 1) {
    const bool one_node = (!whole.empty() && found.size() <= kMostAtOnce) || follow_one_another(found);
    const auto is_nameless = [&](std::size_t host) { return use_.hosts[host].named_by_file; };
    return one_node && std::ranges::all_of(found, is_nameless) ? found : Positions();
  }
  return found.empty() || (only_nameless && !use_.hosts[found.front()].named_by_file) ? Positions() : found;
}

XidOwners::Positions XidOwners::hosts_by_path(const PathParts& path, const NodeNames& names, bool only_nameless) const {
  for (std::size_t i = path.size(); i-- > std::min(shared_folders_, path.size() - 1);) {
    for (const std::string& name : names_within(path[i])) {
      // A word that is only part of both names, and has no number, is more likely "gpu" than a host.
      const bool whole = name.size() == path[i].size();
      if (!whole && !hosts_by_part_.contains(name) && !hosts_by_short_name_.contains(name) &&
          name.find_first_of("0123456789") == kNowhere) {
        continue;
      }
      Origin named{.name = name};
      place_by_name(named);
      if (named.hosts.empty()) named.hosts = hosts_by_alias(name, false);
      // Nor does a folder that several hosts share, such as "logs", say which this is.
      if (named.hosts.empty() || (named.hosts.size() > 1 && !follow_one_another(named.hosts))) continue;
      if (are_different_nodes(names, names_of_host_[named.hosts.front()])) continue;
      return only_nameless && !use_.hosts[named.hosts.front()].named_by_file ? Positions() : named.hosts;
    }
  }
  return {};
}

void XidOwners::place_by_name(Origin& origin) const {
  Positions& hosts = origin.hosts;
  for (const std::size_t host : listed_under(hosts_by_short_name_, short_host(origin.name))) {
    const std::string name = plain_host(use_.hosts[host].name);
    if (name == origin.name) {
      hosts = {host};
      return;
    }
    if (is_same_host(name, origin.name) || use_.hosts.size() == 1) hosts.push_back(host);
  }
  if (hosts.empty()) hosts = hosts_by_alias(short_host(origin.name), true);
  const auto is_another = [&](std::size_t host) { return are_different_nodes({origin.name}, names_of_host_[host]); };
  origin.ambiguous = std::erase_if(hosts, is_another) != 0 && hosts.empty();
}

void XidOwners::find_origins(std::span<const Recording> recordings) {
  std::vector<PathParts> paths;  // of the origins that have only a file
  std::vector<Origin*> nameless;
  for (std::size_t input = 0; input < recordings.size(); ++input) {
    const Recording& recording = recordings[input];
    const bool kernel_log = is_kernel_log(recording);
    const std::optional<std::string> only_host = only_host_of(recording);
    const PathParts path = parts_of_kernel_log(recording.path);
    NodeNames own_names = kernel_log && only_host ? node_names_in(path, shared_folders_) : NodeNames();
    if (only_host && !only_host->empty()) own_names.push_back(*only_host);
    const Positions by_path =
        kernel_log && only_host ? hosts_by_path(path, own_names, !only_host->empty()) : Positions();
    for (const std::size_t host : by_path) has_kernel_log_[host] = true;
    for (const XidEvent& event : recording.xids) {
      Origin*& origin = origin_of_[{input, event.host}];
      if (origin == nullptr) {
        const std::string name = event.host.empty() && kernel_log ? only_host.value_or("") : plain_host(event.host);
        const std::string key = !kernel_log    ? fmt::format("input {} {}", input, name)
                                : name.empty() ? "file " + join(path, "/")
                                               : "host " + name;
        const auto [entry, fresh] = origins_.try_emplace(key, Origin{name, name.empty(), !kernel_log});
        origin = &entry->second;
        if (fresh) origin->names = only_host ? own_names : NodeNames{name};
        if (fresh && !name.empty()) place_by_name(*origin);
        if (fresh && name.empty() && kernel_log) {
          paths.push_back(path);
          nameless.push_back(origin);
        }
        if (origin->hosts.empty() && kernel_log) origin->hosts = by_path;
        if (origin->hosts.empty() && name.empty()) origin->hosts = listed_under(hosts_of_input_, input);
      }
      if (!event.uuid.empty() && kernel_log) origin->uuids.emplace(event.gpu, lower(event.uuid));
    }
  }
  const std::vector<std::string> names = names_from_files(paths);
  for (std::size_t i = 0; i < names.size(); ++i) nameless[i]->name = names[i];
  file_origins_ = nameless.size();
  std::set<std::string_view> named;
  for (auto& [key, origin] : origins_) {
    if (!origin.from_file && !origin.of_telemetry) named.insert(short_host(origin.name));
    const auto has_name = [&](std::size_t host) { return !use_.hosts[host].named_by_file; };
    origin.ambiguous |= origin.hosts.size() > 1 && std::ranges::any_of(origin.hosts, has_name);
    if (origin.ambiguous) origin.hosts.clear();
  }
  named_origins_ = named.size();
}

bool XidOwners::follow_one_another(const Positions& hosts) const {
  std::vector<Interval> spans;
  for (const std::size_t host : hosts) {
    std::optional<Interval> whole;
    for (const std::size_t gpu : use_.hosts[host].gpus) {
      const TelemetrySeries& series = gpus_[gpu].recorded.telemetry;
      const std::optional<Interval> span = series.span();
      if (!span || !is_dated(series.clock())) continue;
      whole = whole ? Interval{std::min(whole->start, span->start), std::max(whole->end, span->end)} : span;
    }
    if (!whole || whole->start == whole->end || !use_.hosts[host].named_by_file) return false;
    // Most clusters fail at their second node, which spares a pass over all of them.
    if (!spans.empty() && whole->start < spans.back().end && spans.back().start < whole->end) return false;
    spans.push_back(*whole);
  }
  std::ranges::sort(spans, {}, &Interval::start);
  return std::ranges::adjacent_find(spans, [](Interval a, Interval b) { return b.start < a.end; }) == spans.end();
}

bool XidOwners::tells_apart(std::size_t host, const std::string& address, const std::string& uuid) const {
  return (has_addresses_[host] && !address.empty()) || (has_uuids_[host] && !uuid.empty());
}

void XidOwners::find_on(const Positions& hosts, const std::string& address, const std::string& uuid,
                        XidOwner& owner) const {
  std::set<std::size_t> firsts;
  for (const std::size_t host : hosts) {
    for (const std::size_t gpu : listed_under(gpus_by_place_, std::pair(host, address))) {
      const std::string& own = gpus_[gpu].device.uuid;
      if (uuid.empty() || own.empty() || lower(own) == uuid) firsts.insert(use_.gpus[gpu]->first_view);
    }
  }
  for (const std::size_t first : firsts) std::ranges::copy(views_.at(first), std::back_inserter(owner.gpus));
  if (!firsts.empty()) {
    owner.match = Match::gpu;
    return;
  }
  for (const std::size_t host : hosts) {
    owner.match = tells_apart(host, address, uuid) && owner.match != Match::host ? Match::unwatched : Match::host;
    std::ranges::copy(use_.hosts[host].gpus, std::back_inserter(owner.gpus));
  }
}

// No name ties the errors to a host. They still go to one if they all come from one node, only one host fits, and no
// name says otherwise.
void XidOwners::guess(const Origin& origin, const std::string& address, const std::string& uuid,
                      XidOwner& owner) const {
  const bool lone = use_.hosts.size() == 1;
  // A lone host may go by another name in telemetry without addresses, as an instance does by its id.
  const bool any_name = origin.from_file || (lone && !tells_apart(0, address, uuid));
  if (use_.hosts.empty() || origin.of_telemetry || (!any_name && !has_nameless_host_)) return;
  const Positions& at_address = listed_under(hosts_by_address_, address);
  if (at_address.empty() && without_addresses_.empty() && !address.empty()) return;
  owner.match = Match::ambiguous;
  if ((origin.from_file ? file_origins_ : named_origins_) > 1 || (address.empty() && !lone)) return;
  Positions fitting = address.empty() ? Positions{0} : at_address;
  if (!address.empty()) std::ranges::copy(without_addresses_, std::back_inserter(fitting));
  std::erase_if(fitting, [&](std::size_t host) {
    return (!any_name && !use_.hosts[host].named_by_file) || (has_uuids_[host] && !uuid.empty());
  });
  if (fitting.empty()) owner.match = Match::none;
  const auto is_another_node = [&](std::size_t host) {
    return (has_kernel_log_[host] && (!lone || !origin.from_file || named_origins_ == 0)) ||
           are_different_nodes(origin.names, names_of_host_[host]);
  };
  if (fitting.empty() || std::ranges::any_of(fitting, is_another_node)) return;
  if (fitting.size() > 1 && !follow_one_another(fitting)) return;
  owner.by_time = fitting.size() > 1;
  find_on(fitting, address, uuid, owner);
}

XidOwner XidOwners::find(const Origin& origin, const std::string& address, const std::string& uuid) const {
  XidOwner owner;
  Positions same = listed_under(gpus_by_uuid_, uuid);
  const auto on_several_hosts = [&] { return host_of_[same.front()] != host_of_[same.back()]; };
  if (!same.empty() && on_several_hosts())
    std::erase_if(same, [&](std::size_t gpu) { return std::ranges::count(origin.hosts, host_of_[gpu]) == 0; });
  if (!same.empty()) {
    owner = {.match = Match::gpu, .gpus = views_.at(use_.gpus[same.front()]->first_view)};
  } else if (!origin.hosts.empty()) {
    find_on(origin.hosts, address, uuid, owner);
  } else if (origin.ambiguous || gpus_by_uuid_.contains(uuid)) {
    owner.match = Match::ambiguous;
  } else {
    guess(origin, address, uuid, owner);
  }
  const bool one_host = !owner.gpus.empty() && host_of_[owner.gpus.front()] == host_of_[owner.gpus.back()];
  const std::string& name = one_host ? use_.hosts[host_of_[owner.gpus.front()]].name : origin.name;
  owner.node = lower(name);
  if (file_origins_ > 1 || (one_host && use_.hosts.size() > 1)) owner.name = name;
  return owner;
}

const XidOwner& XidOwners::of(std::size_t input, const XidEvent& event) {
  const Origin& origin = *origin_of_.at({input, event.host});
  const auto known = origin.uuids.find(event.gpu);
  const std::string uuid = event.uuid.empty() && known != origin.uuids.end() ? known->second : lower(event.uuid);
  const auto [entry, fresh] = owners_.try_emplace({&origin, event.gpu, uuid});
  if (fresh) entry->second = find(origin, event.gpu, uuid);
  return entry->second;
}

}  // namespace gpuwhy
