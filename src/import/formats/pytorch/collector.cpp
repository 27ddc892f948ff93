#include "import/formats/pytorch/collector.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "import/formats/pytorch/metadata.hpp"
#include "import/formats/pytorch/stated.hpp"
#include "import/formats/pytorch/tokens.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy::pytorch {
namespace {

constexpr std::int64_t kHipHostToDevice = 1;
constexpr std::int64_t kHipDeviceToHost = 2;

// From "Memcpy HtoD (Pageable -> Device)"; A stands for a CUDA array, which is on the device.
EventKind copy_kind(std::string_view name) {
  if (contains(name, "HtoD") || contains(name, "HtoA") || contains(name, "HostToDevice")) {
    return EventKind::copy_to_device;
  }
  if (contains(name, "toH") || contains(name, "DeviceToHost")) return EventKind::copy_to_host;
  return contains(name, "PtoP") ? EventKind::copy_peer : EventKind::copy_on_device;
}

// By the name of a c10::ScalarType; 0 if unknown.
std::uint64_t element_bytes(std::string_view type) {
  if (type == "Byte" || type == "Char" || type == "Bool" || type.starts_with("Float8")) return 1;
  if (type == "Half" || type == "BFloat16" || type == "Short") return 2;
  if (type == "Float" || type == "Int") return 4;
  return type == "Double" || type == "Long" || type == "ComplexFloat" ? 8 : 0;
}

Collective collective_of(const CollectiveText& text, StringPool& names) {
  constexpr std::int64_t kMostElements = std::int64_t{1} << 48;
  const auto bytes = [&](std::int64_t elements) {
    return elements > kMostElements ? 0 : static_cast<std::uint64_t>(elements) * element_bytes(text.element_type);
  };
  return {.name = names.intern(text.name),
          .group = names.intern(text.group),
          .purpose = names.intern(text.purpose == "undefined" ? "" : text.purpose),
          .ranks = names.intern(text.ranks),
          .group_size = text.group_size.value_or(0),
          .peer = text.peer.value_or(-1),
          .in_bytes = bytes(text.in_elements),
          .out_bytes = bytes(text.out_elements)};
}

// Tools that merge traces call a process "RANK 3 - GPU" or "rank3: python".
std::optional<std::int64_t> rank_in(std::string_view process_name) {
  const std::string name = lower(process_name);
  const std::size_t word = name.find("rank");
  if (word == std::string::npos) return std::nullopt;
  const std::size_t digits = std::min(name.find_first_not_of(" _-:=", word + 4), name.size());
  return parse_integer(name.substr(digits, name.find_first_not_of("0123456789", digits) - digits));
}

}  // namespace

void Collector::add(const Event& event) {
  switch (event.category) {
    case Category::kernel:
    case Category::copy:
    case Category::memset:
      return add_work(event);
    case Category::call:
      return add_call(event);
    case Category::op:
      return add_range(event, RangeKind::op);
    case Category::annotation:
      return add_range(event, RangeKind::annotation);
    case Category::python:
      return add_range(event, RangeKind::python);
    case Category::memory:
      return add_memory(event);
    case Category::counter_range:
      ++trace_.counter_ranges;
      return;
    case Category::malformed:
      ++trace_.malformed;
      return;
    case Category::process_name:
      trace_.past_gpu_work = true;
      return add_rank(event.process, rank_in(event.name));
    case Category::ignored:
      return;
  }
}

void Collector::add_work(const Event& event) {
  trace_.past_gpu_work = false;
  GpuEvent work{.start = event.start,
                .end = event.end,
                .bytes = static_cast<std::uint64_t>(event.bytes),
                .name = trace_.recording.names.intern(event.name),
                .stream = static_cast<std::uint32_t>(event.stream.value_or(event.thread)),
                .in_graph = event.in_graph};
  if (event.category == Category::kernel) {
    work.geometry = geometry_of(event);
    if (!event.collective.name.empty()) {
      const Collective collective = collective_of(event.collective, trace_.recording.names);
      work.collective = collectives_.intern(collective);
      work.bytes = std::max(collective.in_bytes, collective.out_bytes);
    }
  } else {
    work.kind = event.category == Category::copy ? copy_kind(event.name) : EventKind::memset;
    work.pageable = event.category == Category::copy && contains(event.name, "Pageable");
  }
  const auto [entry, added] =
      tracks_.try_emplace({event.process, event.device.value_or(event.process)}, tracks_.size());
  if (added) trace_.tracks.push_back({.process = event.process, .device = entry->first.second});
  Track& track = trace_.tracks[entry->second];
  track.events.push_back(work);
  track.correlations.push_back(event.correlation.value_or(kNoCorrelation));
  add_rank(event.process, event.rank);
}

void Collector::add_call(const Event& event) {
  trace_.past_gpu_work = false;
  const std::uint32_t thread = thread_of(event);
  if (Thread& owner = trace_.threads[thread]; owner.linked_call == kNone && event.external_id != 0) {
    owner.linked_call = static_cast<Index>(trace_.host.calls.size());
    owner.external_id = static_cast<std::uint32_t>(event.external_id);
  }
  StringPool& names = trace_.recording.names;
  const Index geometry = geometry_of(event);
  // Kineto demangles this name as it does the kernel's own, so the two are equal.
  trace_.host.calls.push_back({.start = event.start,
                               .end = event.end,
                               .name = names.intern(event.name),
                               .thread = thread,
                               .geometry = geometry,
                               .kernel = event.kernel.empty() ? 0 : names.intern(event.kernel)});
  Launch launch{.correlation = event.correlation.value_or(kNoCorrelation),
                .bytes = static_cast<std::uint64_t>(event.bytes),
                .geometry = geometry};
  if (event.copy_kind == kHipHostToDevice) launch.copy_kind = EventKind::copy_to_device;
  if (event.copy_kind == kHipDeviceToHost) launch.copy_kind = EventKind::copy_to_host;
  trace_.launches.push_back(launch);
  add_rank(event.process, event.rank);
}

void Collector::add_range(const Event& event, RangeKind kind) {
  const std::uint32_t thread = thread_of(event);
  trace_.threads[thread].has_ranges = true;
  trace_.host.ranges.push_back({.start = event.start,
                                .end = event.end,
                                .name = trace_.recording.names.intern(event.name),
                                .inputs = inputs_of(event),
                                .thread = thread,
                                .kind = is_profiler_step(event.name) ? RangeKind::step : kind,
                                .sequence = to_sequence(event.sequence)});
  trace_.external_ids.push_back(static_cast<std::uint32_t>(event.external_id));
}

void Collector::add_memory(const Event& event) {
  const bool failed = event.name == "[OutOfMemory]";
  if (event.reserved_bytes == 0 && !failed) return;  // early versions recorded no totals
  AllocatorUse& use = trace_.memory[{event.process, *event.device}];
  use.peak_reserved_bytes = std::max(use.peak_reserved_bytes, event.reserved_bytes);
  use.peak_allocated_bytes = std::max(use.peak_allocated_bytes, event.allocated_bytes);
  use.failures += failed ? 1 : 0;
}

void Collector::add_rank(std::int64_t process, std::optional<std::int64_t> rank) {
  if (rank >= 0 && rank <= std::numeric_limits<int>::max()) trace_.ranks.try_emplace(process, static_cast<int>(*rank));
}

std::uint32_t Collector::thread_of(const Event& event) {
  const auto [entry, added] = threads_.try_emplace({event.process, event.thread}, threads_.size());
  if (added) trace_.threads.push_back({.process = event.process});
  return entry->second;
}

Index Collector::geometry_of(const Event& event) {
  return event.has_grid && event.has_block ? geometries_.intern(event.geometry) : kNone;
}

Index Collector::inputs_of(const Event& event) {
  const bool states_work = !event.stated[0].empty() || !event.stated[1].empty();
  if (event.inputs[0].empty() && event.inputs[1].empty() && !states_work) return kNone;
  inputs_key_.clear();
  for (const std::string_view column : event.inputs) inputs_key_.append(column).push_back('\0');
  if (states_work) inputs_key_.append(event.name).append(event.stated[0]).append(" ").append(event.stated[1]);
  const auto [entry, added] = inputs_.try_emplace(inputs_key_, kNone);
  if (added) {
    if (std::optional<OperatorInputs> inputs = parse_inputs(event.inputs)) {
      entry->second = static_cast<Index>(trace_.recording.inputs.size());
      if (std::optional<StatedWork> work = parse_stated(event.stated, event.name, *inputs)) {
        trace_.recording.stated.emplace(entry->second, std::move(*work));
      }
      trace_.recording.inputs.push_back(std::move(*inputs));
    }
  }
  if (entry->second == kNone) ++trace_.unreadable_inputs;
  return entry->second;
}

}  // namespace gpuwhy::pytorch
