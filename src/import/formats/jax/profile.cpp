#include "import/formats/jax/profile.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/core/text/number.hpp"

namespace gpuwhy::jax {
namespace {

constexpr std::int64_t kMostItems = 20'000'000;
constexpr std::size_t kMostThreadsToJoin = 256;
constexpr std::size_t kMostGpus = 4096;

// The number after the # in "Stream #16(Kernel)" or "Source code - from #16".
std::optional<std::uint32_t> stream_in(std::string_view name) {
  if (!contains(name, "#")) return std::nullopt;
  name.remove_prefix(name.find('#') + 1);
  return take_integer<std::uint32_t>(name);
}

// NVIDIA's profiler names a launch after its kernel, and a copy after its direction.
std::string_view call_name(std::string_view name) {
  const auto starts = [&](std::string_view api) {
    return name.starts_with(api) && name.size() > api.size() && name[api.size()] >= 'A' && name[api.size()] <= 'Z';
  };
  if (starts("cu") || starts("cuda") || starts("hip")) return name.substr(0, name.find(' '));
  if (name.starts_with("Memcpy")) return "cuMemcpyAsync";
  return name.starts_with("Memset") ? "cuMemsetAsync" : "cuLaunchKernel";
}

// No call into CUDA shows that JAX waits for the GPU, but these frames of its own do. Empty for any other.
std::string_view wait_named(std::string_view frame) {
  if (frame.starts_with("$api.py:") && frame.ends_with(" block_until_ready")) return "block_until_ready (Synchronize)";
  return frame.starts_with("$array.py:") && frame.ends_with(" _value") ? "jax.Array to host (Synchronize)" : "";
}

}  // namespace

// XProf may put a machine's name first: "node3 /device:GPU:0".
Profile::Plane Profile::add_plane(std::string_view name) {
  constexpr std::string_view kGpu = "/device:GPU:";
  count();
  has_tpu_ = has_tpu_ || contains(name, "/device:TPU:");
  const std::size_t start = std::min(name.find(kGpu), name.find("/host:CPU"));
  if (start == kNowhere) return {};
  const std::string machine(trim(name.substr(0, start)));
  Plane plane{Holds::host, machines_.try_emplace(machine, machines_.size()).first->second};
  if (!name.substr(start).starts_with(kGpu)) return plane;
  name.remove_prefix(start + kGpu.size());
  const std::optional<int> index = to_property(take_integer<std::int64_t>(name), 0);
  if (!index) return {};
  const auto [entry, fresh] = gpu_ids_.try_emplace({plane.machine, *index}, devices_.size());
  if (devices_.size() >= kMostGpus)
    throw Error(name_ + " names more than 4,096 GPUs", "check that it is the right file");
  if (fresh) devices_.push_back({.info = {.host = machine, .index = index}});
  return {Holds::gpu, plane.machine, entry->second};
}

void Profile::describe(const Plane& plane, const Stat& stat) {
  if (plane.holds != Holds::gpu) return;
  Device& device = devices_[plane.gpu];
  DeviceInfo& info = device.info;
  const auto amount = static_cast<double>(stat.number.value_or(0));
  if (stat.name == "gpu_device_name") info.name = stat.text;
  if (stat.name == "device_vendor" && lower(stat.text) == "amd") info.vendor = Vendor::amd;
  if (stat.name == "device_vendor" && lower(stat.text) == "nvidia") info.vendor = Vendor::nvidia;
  if (stat.name == "core_count") info.sms = to_property(stat.number);
  if (stat.name == "compute_cap_major") info.compute_major = to_property(stat.number);
  if (stat.name == "compute_cap_minor") info.compute_minor = to_property(stat.number, 0);
  if (stat.name == "clock_rate" && amount > 0) info.max_clock_mhz = amount / 1e3;
  if (stat.name == "memory_size" && amount > 0) info.memory_bytes = amount;
  if (stat.name == "memory_bandwidth") device.memory_gbps = amount / 1e9;
}

// XProf adds lines that show the same kernels again, by module, operator and scope.
Profile::Line Profile::line_of(const Plane& plane, ProfilerId id, std::string_view name) {
  if (plane.holds == Holds::host) return {plane, Line::Kind::thread, id};
  if (plane.holds != Holds::gpu) return {};
  if (name.starts_with("Stream #")) return {plane, Line::Kind::stream, stream_in(name).value_or(0)};
  if (name.starts_with("Source code"))
    return {plane, Line::Kind::sources, stream_in(name) ? ProfilerId{*stream_in(name)} : -1};
  return {};
}

void Profile::count() {
  if (++items_ <= kMostItems) return;
  throw Error(fmt::format("{} has more than {} events", name_, format_count(kMostItems)), "profile fewer steps");
}

void Profile::add(const Line& line, const Event& event) {
  count();
  if (line.kind == Line::Kind::stream && !event.is_other) add_work(line, event);
  if (line.kind == Line::Kind::thread) add_host_event(line, event);
  if (const std::optional<Interval> time = event.times.interval(); time && line.kind == Line::Kind::sources) {
    devices_[line.plane.gpu].sources[line.id].push_back({*time, builder_.name(event.name)});
  }
}

void Profile::add_work(const Line& line, const Event& event) {
  GpuEvent work = work_of(event, builder_);
  work.stream = static_cast<std::uint32_t>(line.id);
  if (!builder_.add_work({line.plane.machine, line.plane.gpu, event.correlation}, event.times, work)) return;
  is_jax_ = is_jax_ || event.module.starts_with("jit_") || event.module.starts_with("pmap_");
  const bool replayed = event.instruction.starts_with("command_buffer");
  devices_[line.plane.gpu].origins.push_back(
      {.program = event.program ? builder_.name(fmt::format("{}({})", event.module, *event.program))
                                : builder_.name(event.module),
       .instruction = builder_.name(event.instruction),
       .op_name = replayed ? 0 : builder_.name(event.op_name),
       .replayed = replayed,
       .execution = replayed || event.in_graph ? 0 : event.scope_range,
       .correlation = event.correlation.value_or(0)});
}

void Profile::add_host_event(const Line& line, const Event& event) {
  const Thread thread{line.plane.machine, line.id};
  const std::optional<Interval> time = event.times.interval();
  if (event.correlation && time) {
    if (vendor_ == Vendor::unknown) vendor_ = event.name.starts_with("hip") ? Vendor::amd : Vendor::nvidia;
    calls_[thread].push_back({*time, *event.correlation, builder_.name(call_name(event.name)), !event.module.empty()});
    return;
  }
  if (event.times.start && event.times.start == event.times.end) return;  // a moment, such as an allocation
  if (time && (event.name.ends_with(":XLA GPU module") || event.name.ends_with("::ExecuteThunks"))) {
    programs_[thread].push_back(*time);
  }
  if (const std::string_view wait = wait_named(event.name); !wait.empty()) {
    builder_.add_call({thread.first, thread.second}, std::nullopt, event.times, builder_.name(wait));
  }
  const bool is_frame = event.name.starts_with('$');
  const bool is_dispatch = event.name.starts_with("PjitFunction(");
  is_jax_ = is_jax_ || is_dispatch;
  const RangeKind kind = event.is_step ? RangeKind::step
                         : is_frame    ? RangeKind::python
                         : is_dispatch ? RangeKind::op
                                       : RangeKind::annotation;
  builder_.add_range({thread.first, thread.second}, event.times,
                     {.name = builder_.name(event.name.substr(is_frame ? 1 : 0)), .kind = kind});
}

// A thread's calls and its ranges lie on two lines, whose ids have nothing in common. The line of its ranges is the one
// that was running a program during its launches; of several, the one that did so for the least time.
ProfilerId Profile::ranged_thread(const Thread& thread, const std::vector<Call>& calls) const {
  if (programs_.contains(thread) || programs_.size() > kMostThreadsToJoin) return thread.second;
  const auto launches = std::ranges::count_if(calls, &Call::of_program);
  ProfilerId best = thread.second;
  std::pair<std::ptrdiff_t, double> best_fit(launches / 2, 0);
  for (const auto& [other, runs] : programs_) {
    if (other.first != thread.first) continue;
    std::pair<std::ptrdiff_t, double> fit;
    for (const Call& call : calls) {
      const auto run = std::ranges::partition_point(runs, [&](Interval each) { return each.end < call.time.end; });
      if (!call.of_program || run == runs.end() || run->start > call.time.start) continue;
      ++fit.first;
      fit.second -= static_cast<double>(run->length());
    }
    if (fit <= best_fit) continue;
    best = other.second;
    best_fit = fit;
  }
  return best;
}

void Profile::add_calls() {
  for (auto& [thread, runs] : programs_) runs = merged(std::move(runs));
  for (const auto& [thread, calls] : calls_) {
    const HostThread joined{thread.first, ranged_thread(thread, calls)};
    for (const Call& call : calls) {
      builder_.add_call(joined, call.correlation, {call.time.start, call.time.end}, call.name);
    }
  }
  calls_.clear();
}

DeviceInfo Profile::info_of(const Device& device, const std::string& host) {
  DeviceInfo info = device.info;
  if (info.host.empty()) info.host = host;
  if (info.vendor == Vendor::unknown) info.vendor = vendor_;
  const DeviceSpec* found =
      info.name.empty() && info.vendor != Vendor::amd ? identify_by_bandwidth(info, device.memory_gbps) : nullptr;
  if (found != nullptr) {
    info.name = found->name;
    warnings().add(WarningId::unknown_gpu,
                   "the file names no GPU; its architecture, SMs and bandwidth are those of the {}, and --gpu "
                   "overrides that",
                   found->name);
  }
  return info;
}

void Profile::refuse() {
  if (has_tpu_) throw Error(name_ + " is a profile of TPUs, and gpuwhy explains only GPUs", "open it in XProf");
  const std::string notes = warnings().empty() ? "" : " (" + join(warnings().texts(), "; ") + ")";
  if (devices_.empty()) {
    throw Error(name_ + " holds no GPU activity: it is a profile of the CPU alone" + notes,
                "check that jax.devices() lists a GPU, and that JAX did not warn that it could not load CUPTI");
  }
  throw Error(name_ + " holds no GPU activity" + notes,
              "run the steps inside jax.profiler.trace, and end them with jax.block_until_ready");
}

Recording Profile::finish(const std::string& host, const Protos& protos) {
  if (!builder_.has_work()) refuse();
  add_calls();
  std::map<std::pair<std::string, std::optional<int>>, Device*> described;
  Recording recording = builder_.finish([&](ProfilerId id) {
    DeviceInfo info = info_of(devices_[id], machines_.size() == 1 ? host : "");
    described[{info.host, info.index}] = &devices_[id];
    return info;
  });
  if (is_jax_) recording.framework = Framework::jax;
  Labeller labeller(recording, protos, static_cast<int>(recording.gpus.size()));
  for (Gpu& gpu : recording.gpus) {
    Device& device = *described.at({gpu.device.host, gpu.device.index});
    find_sources(gpu, device);
    labeller.label(gpu, device.origins);
  }
  labeller.warn();
  return recording;
}

// XProf draws one line of sources for each stream, or one for the whole GPU.
void Profile::find_sources(const Gpu& gpu, Device& device) {
  for (auto& [stream, spans] : device.sources) {
    std::ranges::sort(spans, {}, [](const SourceSpan& span) { return span.time.start; });
  }
  for (std::size_t i = 0; i < gpu.events.size(); ++i) {
    auto line = device.sources.find(gpu.events[i].stream);
    if (line == device.sources.end()) line = device.sources.find(-1);
    if (line == device.sources.end()) continue;
    const Nanoseconds middle = std::midpoint(gpu.events[i].start, gpu.events[i].end);
    const auto next =
        std::ranges::partition_point(line->second, [&](const SourceSpan& span) { return span.time.start <= middle; });
    if (next != line->second.begin() && middle <= (next - 1)->time.end) device.origins[i].source = (next - 1)->text;
  }
}

}  // namespace gpuwhy::jax
