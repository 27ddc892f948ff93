#include "analysis/load/hosts.hpp"

#include <algorithm>
#include <set>

#include "analysis/load/host_names.hpp"
#include "base/text.hpp"
#include "model/live.hpp"

namespace gpuwhy {
namespace {

constexpr double kBusyCpu = 0.8;
constexpr double kLargeImbalance = 0.2;
constexpr Metric kActivities[] = {Metric::gpu_util,    Metric::memory_util, Metric::engine_active,
                                  Metric::sm_active,   Metric::dram_active, Metric::tensor_active,
                                  Metric::fp64_active, Metric::fp32_active, Metric::fp16_active};

using Uses = std::span<const std::optional<GpuUse>>;

using Members = std::map<std::size_t, std::vector<std::size_t>>;  // GPUs, by input

// Whether logs, each given by its first GPU, are of like GPUs and follow one another in time.
bool continue_one_log(std::span<const std::size_t> firsts, std::span<const WatchedGpu> gpus) {
  const DeviceInfo& model = gpus[firsts.front()].device;
  std::vector<Interval> spans;
  for (const std::size_t gpu : firsts) {
    const TelemetrySeries& series = gpus[gpu].recorded.telemetry;
    const std::optional<Interval> span = series.span();
    const DeviceInfo& device = gpus[gpu].device;
    if (!span || !is_dated(series.clock()) || device.name != model.name || device.uuid != model.uuid) return false;
    spans.push_back(*span);
  }
  std::ranges::sort(spans, {}, &Interval::start);
  const auto overlap = [](Interval a, Interval b) { return b.start < a.end || b.start == a.start; };
  return std::ranges::adjacent_find(spans, overlap) == spans.end();
}

// A name for each input, which the daily or rotated logs of one node share.
std::vector<std::string> names_of_logs(const Members& inputs, std::span<const WatchedGpu> gpus,
                                       std::span<const Recording> recordings) {
  std::vector<PathParts> paths;
  std::map<PathParts, std::vector<std::size_t>> series;  // the first GPU of each log
  for (const auto& [input, members] : inputs)
    series[without_dates(paths.emplace_back(parts_of(recordings[input].path)))].push_back(members.front());
  std::erase_if(series, [&](const auto& it) { return it.second.size() > 1 && !continue_one_log(it.second, gpus); });
  const PathParts first = paths.empty() ? PathParts() : paths.front();
  for (PathParts& path : paths) {
    if (PathParts undated = without_dates(path); inputs.size() > 1 && series.contains(undated))
      path = std::move(undated);
  }
  std::vector<std::string> names = names_from_files(paths);
  if (names.empty() || std::ranges::count(names, names.front()) != std::ssize(names)) return names;
  // No other log tells what "n1/gpu.csv" is named after, but "n2/dmesg" beside it does.
  paths.clear();
  for (const Recording& recording : recordings) paths.push_back(parts_of(recording.path));
  for (std::size_t i = first.size(), shared = shared_folders(paths); i-- > shared;) {
    const NodeNames own = node_names_in({first[i]}, 0);
    const auto is_another = [&](const PathParts& path) {
      return are_different_nodes(own, node_names_in(path, shared));
    };
    if (std::ranges::none_of(paths, is_another)) continue;
    if (i + 1 < first.size()) std::ranges::fill(names, first[i]);
    break;
  }
  return names;
}

// For each GPU its host's name: from its log, else from another log with one of its file's UUIDs, else from its file.
std::vector<std::string> host_names_of(std::span<const WatchedGpu> gpus, Uses uses,
                                       std::span<const Recording> recordings) {
  std::vector<std::string> names(gpus.size());
  std::map<std::string, std::string> by_uuid;
  Members nameless;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    if (!uses[i]) continue;
    names[i] = gpus[i].device.host;
    if (names[i].empty()) {
      nameless[gpus[i].input].push_back(i);
    } else if (!gpus[i].device.uuid.empty()) {
      by_uuid.emplace(lower(gpus[i].device.uuid), names[i]);
    }
  }
  const std::vector<std::string> of_files = names_of_logs(nameless, gpus, recordings);
  auto of_file = of_files.begin();
  for (const auto& [input, members] : nameless) {
    std::string name = *of_file++;
    for (const std::size_t gpu : members) {
      if (const auto known = by_uuid.find(lower(gpus[gpu].device.uuid)); known != by_uuid.end())
        name = names[gpu] = known->second;
    }
    for (const std::size_t gpu : members) {
      if (!names[gpu].empty()) continue;
      names[gpu] = name;
      if (!gpus[gpu].device.uuid.empty()) by_uuid.emplace(lower(gpus[gpu].device.uuid), name);
    }
  }
  return names;
}

std::optional<double> power_of(const HostUse& host, Uses uses) {
  std::map<std::size_t, ViewMean> by_gpu;
  for (const std::size_t gpu : host.gpus) {
    const GpuUse& use = *uses[gpu];
    if (!use.power_on_other_die) by_gpu[use.first_view].add(use, use.mean[Metric::power_watts]);
  }
  double watts = 0;
  for (const auto& [gpu, mean] : by_gpu) {
    if (!mean.value()) return std::nullopt;
    watts += *mean.value();
  }
  return watts;
}

}  // namespace

void ViewMean::add(const GpuUse& use, std::optional<double> figure) {
  if (!figure) return;
  const double ns = std::max(use.own_ns(), 1.0);  // a view that only repeats another's time may have what that lacks
  if (unit_ns_ == 0) unit_ns_ = ns;
  mean_.add(figure, ns / unit_ns_);
}

void GpuMean::add(const GpuUse& use, std::optional<double> share) {
  if (!share && use.power_on_other_die) return;  // whose figure is of both
  given_ |= share.has_value();
  if (!share && use.judgement.condition == Condition::idle) share = 0;
  if (!share && use.judgement.condition != Condition::unreported) working_.push_back(use.first_view);
  by_gpu_[use.first_view].add(use, share);
}

std::optional<double> GpuMean::value() const {
  const auto is_known = [&](std::size_t gpu) { return by_gpu_.at(gpu).value().has_value(); };
  if (!given_ || !std::ranges::all_of(working_, is_known)) return std::nullopt;
  WeightedMean mean;
  for (const auto& [gpu, own] : by_gpu_) mean.add(own.value());
  return mean.value();
}

std::vector<HostUse> group_by_host(std::span<const WatchedGpu> gpus, Uses uses, std::span<const Recording> recordings) {
  const std::vector<std::string> names = host_names_of(gpus, uses, recordings);
  // A short name stands for the full one, unless there are several.
  std::map<std::string, std::set<std::string>> full_names;
  for (const WatchedGpu& gpu : gpus) {
    const std::string name = lower(gpu.device.host);
    if (short_host(name) != name) full_names[std::string(short_host(name))].insert(name);
  }
  std::vector<HostUse> hosts;
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    if (!uses[i]) continue;
    std::string key = lower(names[i]);
    if (const auto full = full_names.find(key); full != full_names.end() && full->second.size() == 1)
      key = *full->second.begin();
    const auto [place, added] = places.try_emplace(key, hosts.size());
    if (added) hosts.push_back({.name = names[i], .named_by_file = true});
    hosts[place->second].named_by_file &= gpus[i].device.host.empty();
    hosts[place->second].gpus.push_back(i);
  }
  return hosts;
}

void sum_up(HostUse& host, Uses uses) {
  const auto mean = [&](const auto& of) {
    GpuMean result;
    for (const std::size_t gpu : host.gpus) result.add(*uses[gpu], of(*uses[gpu]));
    return result.value();
  };
  for (const auto part : {&Saturation::power, &Saturation::heat, &Saturation::estimate, &Saturation::value}) {
    host.saturation.*part = mean([&](const GpuUse& use) { return use.saturation.*part; });
  }
  host.utilization = mean([](const GpuUse& use) { return use.utilization; });
  host.power_watts = power_of(host, uses);
  if (host.saturation.value) host.saturation.evidence = Evidence::measured;
  WeightedMean cpu;
  std::vector<Reading> means;
  for (const std::size_t gpu : host.gpus) {
    const GpuUse& use = *uses[gpu];
    means.push_back(use.mean);
    cpu.add(use.mean[Metric::host_cpu_util]);
    if (use.saturation.value) host.saturation.evidence = std::min(host.saturation.evidence, use.saturation.evidence);
  }
  host.cpu_utilization = cpu.value();
  if (host.cpu_utilization && host.utilization) host.imbalance = *host.cpu_utilization - *host.utilization;
  host.cpu_bound = host.cpu_utilization >= kBusyCpu && host.imbalance >= kLargeImbalance;
  Reading whole = average(means);
  for (const Metric metric : kActivities) whole[metric] = mean([&](const GpuUse& use) { return use.mean[metric]; });
  host.state = state_of(judge(whole, host.saturation, std::nullopt));
}

}  // namespace gpuwhy
