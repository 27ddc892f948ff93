// The kind, group and size of each collective: as the input states them, or else from its host ranges and its name.
#include <map>
#include <tuple>

#include "analysis/collectives/compute_time.hpp"
#include "analysis/collectives/names.hpp"
#include "analysis/collectives/traffic.hpp"
#include "analysis/cost/operands.hpp"

namespace gpuwhy {
namespace {

struct Description {
  CollectiveKind kind = CollectiveKind::other;
  int group_size = 0;
  double in_bytes = 0;
  double out_bytes = 0;
};

double argument_bytes(const OperatorInputs& inputs, std::size_t position) {
  if (position >= inputs.size()) return 0;
  if (const std::optional<Tensor> tensor = tensor_at(inputs, position))
    return tensor->elements() * tensor->element_bytes;
  return elements_in(inputs[position]) * member_bytes(inputs[position], 0);
}

// The ratio of an all-gather's two sides is the size of its group.
int size_from_shapes(const Description& call) {
  const bool divides = call.kind == CollectiveKind::all_gather || call.kind == CollectiveKind::reduce_scatter;
  const auto [part, whole] = std::minmax(call.in_bytes, call.out_bytes);
  constexpr double kMostRanks = 1 << 24;
  return divides && part > 0 && whole > part && whole < kMostRanks * part ? static_cast<int>(whole / part) : 0;
}

double full_size(const Description& call, int group_size) {
  const double in = call.in_bytes, out = call.out_bytes;
  switch (call.kind) {
    case CollectiveKind::all_gather:
    case CollectiveKind::gather:
      return out > 0 ? out : in * group_size;
    case CollectiveKind::reduce_scatter:
    case CollectiveKind::scatter:
      return in > 0 ? in : out * group_size;
    case CollectiveKind::all_to_all:
      return in > 0 ? in : out;
    default:
      return std::max(in, out);
  }
}

class Describer {
 public:
  explicit Describer(const Timeline& timeline) : timeline_(timeline) {}

  Description of(const GpuEvent& event, const Collective& stated) {
    Description call{kind_of(stated.name), stated.group_size, static_cast<double>(stated.in_bytes),
                     static_cast<double>(stated.out_bytes)};
    // Older recordings have only the larger side.
    if (call.in_bytes + call.out_bytes == 0) call.in_bytes = call.out_bytes = static_cast<double>(event.bytes);
    const bool sized = call.in_bytes + call.out_bytes > 0;
    const bool has_ranges = !timeline_.from_graph(event) || timeline_.has_label(event);
    if (has_ranges && (!sized || call.kind == CollectiveKind::other))
      read_ranges(timeline_.range_of(event), sized, call);
    // This comes last, since NCCL runs many a collective in a kernel that is named after another.
    if (call.kind == CollectiveKind::other) call.kind = kind_of(event.name);
    if (call.group_size <= 0) call.group_size = size_from_shapes(call);
    return call;
  }

 private:
  CollectiveKind kind_of(NameId name) {
    const auto [entry, fresh] = kinds_.try_emplace(name);
    if (fresh) entry->second = collective_named(timeline_.name(name));
    return entry->second;
  }

  // The outermost says most: an all-to-all is made of sends and receives.
  void read_ranges(Index innermost, bool sized, Description& call) {
    enclosing(timeline_.host(), innermost, [&](const HostRange& range) {
      const std::string_view name = timeline_.name(range.name);
      if (!is_collective_range(name) || kind_of(range.name) == CollectiveKind::other) return false;
      call.kind = kind_of(range.name);
      if (sized || range.inputs == kNone) return false;
      const OperatorInputs& inputs = timeline_.recording().inputs[range.inputs];
      if (lists_result_first(name)) {
        call.out_bytes = argument_bytes(inputs, 0);
        call.in_bytes = argument_bytes(inputs, 1);
      } else if (name.starts_with("nccl:")) {
        for (std::size_t i = 0; i < inputs.size(); ++i) call.in_bytes += argument_bytes(inputs, i);
      }
      return false;
    });
  }

  const Timeline& timeline_;
  std::map<NameId, CollectiveKind> kinds_;
};

double share_inside(const Window& window, Interval time) {
  if (time.length() <= 0) return window.overlap({time.start - 1, time.end + 1}) > 0 ? 1 : 0;
  return static_cast<double>(window.overlap(time)) / static_cast<double>(time.length());
}

}  // namespace

void list_exchanges(const Participant& rank, int world_size) {
  const Timeline& timeline = rank.timeline;
  Traffic& traffic = rank.traffic;
  const ComputeTime computed(timeline);
  Describer describer(timeline);
  std::map<std::tuple<CollectiveKind, NameId, NameId, int, bool>, Index> rows;
  Index attentions = 0;
  for (Index i = 0; i < timeline.size(); ++i) {
    const GpuEvent& event = timeline[i];
    attentions += timeline.class_of(event.name).category == Category::attention ? 1 : 0;
    if (timeline.lane_of(event) != Lane::communication) continue;
    const Collective stated =
        event.collective == kNone ? Collective{} : timeline.recording().collectives[event.collective];
    const Description call = describer.of(event, stated);
    const bool assumed = call.group_size <= 0 && world_size > 1 && !is_point_to_point(call.kind);
    const int size = assumed ? world_size : call.group_size;
    const double bytes = full_size(call, size);
    const auto [row, fresh] =
        rows.try_emplace({call.kind, stated.group, stated.ranks, call.group_size, bytes > 0}, rows.size());
    if (fresh) {
      traffic.rows.push_back({.kind = call.kind,
                              .group = std::string(timeline.name(stated.group)),
                              .purpose = std::string(timeline.name(stated.purpose)),
                              .ranks = std::string(timeline.name(stated.ranks)),
                              .group_size = size > 0 ? std::optional(size) : std::nullopt,
                              .size_assumed = assumed,
                              .bytes = bytes > 0 ? std::optional(0.0) : std::nullopt});
    }
    traffic.calls.push_back({.position = i,
                             .row = row->second,
                             .attentions = attentions,
                             .peer = stated.peer,
                             .time = {event.start, event.end},
                             .bytes = bytes,
                             .received_bytes = call.out_bytes,
                             .share = share_inside(rank.window, {event.start, event.end}),
                             .computed_ns = computed.until(event.start),
                             .hidden_ns = static_cast<double>(computed.during({event.start, event.end})),
                             .exposed_ns = rank.sweep.own_ns[i]});
  }
  traffic.calls.shrink_to_fit();
}

}  // namespace gpuwhy
