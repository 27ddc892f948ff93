#include "import/core/graphs/lending.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"
#include "import/core/graphs/captures.hpp"
#include "import/core/timeline/site_table.hpp"
#include "import/core/timeline/tables.hpp"
#include "model/frameworks/engines.hpp"

namespace gpuwhy {
namespace {

// The replays of one graph, as far as its kernels and their grids tell.
struct ReplayedGraph {
  std::vector<std::vector<Index>> replays;  // the kernels of each, into Gpu::events
  std::optional<std::int64_t> tokens;       // that an engine announced for these replays
  const GraphCapture* capture = nullptr;
  std::vector<const HostCall*> launches;  // of that capture, beside the kernels
};

std::optional<std::int64_t> tokens_around(const Recording& recording, const HostTimeline& host, Index call) {
  for (Index at = host.calls[call].range; at != kNone; at = host.ranges[at].parent) {
    const std::optional<Batch> batch = batch_named(recording.names[host.ranges[at].name]);
    if (batch && batch->tokens) return batch->tokens;
  }
  return std::nullopt;
}

// Graphs for several batches may have the same kernels, and ROCm records no grids for them.
std::vector<ReplayedGraph> graphs_of(const Recording& recording, const Gpu& gpu) {
  std::map<Index, std::vector<Index>> by_launch;
  for (Index i = 0; i < gpu.events.size(); ++i) {
    const GpuEvent& event = gpu.events[i];
    if (event.in_graph && event.kind == EventKind::kernel && event.launch != kNone)
      by_launch[event.launch].push_back(i);
  }
  std::map<std::pair<std::optional<std::int64_t>, std::vector<std::pair<NameId, Index>>>, std::size_t> numbers;
  std::vector<ReplayedGraph> graphs;
  for (auto& [launch, kernels] : by_launch) {
    std::ranges::stable_sort(kernels, {}, [&](Index i) { return gpu.events[i].start; });
    std::vector<std::pair<NameId, Index>> kinds;
    for (const Index i : kernels) kinds.emplace_back(gpu.events[i].name, gpu.events[i].geometry);
    const std::optional<std::int64_t> tokens = tokens_around(recording, recording.hosts[gpu.host], launch);
    const auto [entry, fresh] = numbers.try_emplace({tokens, std::move(kinds)}, graphs.size());
    if (fresh) graphs.push_back({.tokens = tokens});
    graphs[entry->second].replays.push_back(std::move(kernels));
  }
  return graphs;
}

// An engine pads a batch to the next size that it captured, and those lie a few requests or a quarter apart.
bool could_hold(const GraphCapture& capture, std::optional<std::int64_t> tokens) {
  constexpr std::int64_t kUsualStride = 8;
  if (!tokens || capture.rows == 0) return true;
  return capture.rows >= *tokens && capture.rows < *tokens + std::max(std::min(*tokens, kUsualStride), *tokens / 4);
}

bool same_operators(const GraphCapture& a, const GraphCapture& b) {
  const auto name_in = [](const GraphCapture& capture) {
    return [&](const HostCall* call) {
      const HostRange* op = operator_around(capture, *call);
      return op == nullptr ? "" : capture.recording->names[op->name];
    };
  };
  return a.rows == b.rows && std::ranges::equal(a.launches, b.launches, {}, name_in(a), name_in(b));
}

// The smallest that holds its tokens. It gets none where two unlike ones fit.
void choose_capture(const Recording& recording, const Gpu& gpu, std::span<const GraphCapture* const> captures,
                    ReplayedGraph& graph) {
  std::vector<std::string_view> kernels;
  for (const Index i : graph.replays[0]) kernels.push_back(recording.names[gpu.events[i].name]);
  for (const GraphCapture* capture : captures) {
    if (graph.capture != nullptr && graph.tokens && capture->rows > graph.capture->rows) return;
    if (!could_hold(*capture, graph.tokens)) continue;
    if (graph.capture != nullptr && same_operators(*graph.capture, *capture)) continue;
    std::optional<std::vector<const HostCall*>> launches = pair_launches(*capture, kernels);
    if (!launches) continue;
    if (std::exchange(graph.capture, capture) != nullptr) {
      graph.capture = nullptr;
      return;
    }
    graph.launches = std::move(*launches);
  }
}

// Copies operators from a capture to the end of a host's ranges, as labels.
class LabelCopier {
 public:
  LabelCopier(Recording& recording, HostTimeline& host)
      : to_(recording), host_(host), sites_(recording), geometries_(recording) {}

  void lend(const ReplayedGraph& graph, Gpu& gpu) {
    const GraphCapture& capture = *graph.capture;
    const HostCall& first = host_.calls[gpu.events[graph.replays[0][0]].launch];
    gpu.labels.resize(gpu.events.size(), kNone);
    for (std::size_t i = 0; i < graph.launches.size(); ++i) {
      const HostCall* launch = graph.launches[i];
      if (launch == nullptr) continue;
      const Index label = label_for(capture, launch->range, first);
      const Index geometry = launch->geometry == kNone
                                 ? kNone
                                 : geometries_.intern(Geometry(capture.recording->geometries[launch->geometry]));
      for (const std::vector<Index>& replay : graph.replays) {
        gpu.labels[replay[i]] = label;
        if (gpu.events[replay[i]].geometry == kNone) gpu.events[replay[i]].geometry = geometry;
      }
    }
  }

 private:
  using Origin = std::pair<const void*, Index>;

  // The range itself, which may only have a site to give, inside the operators that are around it.
  Index label_for(const GraphCapture& capture, Index range, const HostCall& replay) {
    std::vector<Index> chain;
    for (Index at = range; at != kNone; at = capture.host->ranges[at].parent) {
      if (capture.host->ranges[at].kind == RangeKind::op || at == range) chain.push_back(at);
    }
    Index label = kNone;
    std::ranges::reverse(chain);
    for (const Index at : chain) {
      const auto [entry, fresh] = labels_.try_emplace({capture.host, at}, static_cast<Index>(host_.ranges.size()));
      if (fresh) add_label(*capture.recording, capture.host->ranges[at], label, replay);
      label = entry->second;
    }
    return label;
  }

  void add_label(const Recording& from, HostRange range, Index parent, const HostCall& replay) {
    const Index frame = range.site == kNone ? kNone : frame_for(from, from.sites[range.site].frame);
    host_.ranges.push_back({.start = replay.start,
                            .end = replay.end,
                            .name = to_.names.intern(from.names[range.name]),
                            .parent = parent,
                            .inputs = inputs_for(from, range.inputs),
                            .site = range.site == kNone ? kNone : sites_.site(frame, from.sites[range.site].pass),
                            .thread = replay.thread,
                            .kind = range.kind == RangeKind::op ? RangeKind::op : RangeKind::python});
    ++host_.label_count;
  }

  Index inputs_for(const Recording& from, Index inputs) {
    if (inputs == kNone || &from == &to_) return inputs;
    const auto [entry, fresh] = inputs_.try_emplace({&from, inputs}, static_cast<Index>(to_.inputs.size()));
    if (fresh) to_.inputs.push_back(from.inputs[inputs]);
    if (fresh && from.stated.contains(inputs)) to_.stated.emplace(entry->second, from.stated.at(inputs));
    return entry->second;
  }

  // Stacks are at most a few hundred frames deep.
  Index frame_for(const Recording& from, Index position) {
    if (position == kNone || &from == &to_) return position;
    if (const auto known = frames_.find({&from, position}); known != frames_.end()) return known->second;
    const Frame& frame = from.frames[position];
    const Index caller = frame_for(from, frame.caller);
    return frames_[{&from, position}] = frame.module != 0 ? sites_.module(caller, from.names[frame.module])
                                                          : sites_.python(caller, from.names[frame.file],
                                                                          from.names[frame.function], frame.line);
  }

  Recording& to_;
  HostTimeline& host_;
  SiteTable sites_;
  GeometryTable geometries_;
  std::map<Origin, Index> labels_, inputs_, frames_;
};

bool replays_graphs(const Gpu& gpu) {
  return gpu.host != kNone && gpu.labels.empty() && std::ranges::any_of(gpu.events, &GpuEvent::in_graph);
}

// Those of its own rank, if there are any, smallest first.
std::vector<const GraphCapture*> captures_for(const Gpu& gpu, const std::vector<GraphCapture>& all) {
  const auto of_rank = [&](const GraphCapture& capture) {
    return std::ranges::any_of(capture.recording->gpus, [&](const Gpu& other) {
      return other.rank == gpu.rank && other.host != kNone && &capture.recording->hosts[other.host] == capture.host;
    });
  };
  const bool has_own = std::ranges::any_of(all, of_rank);
  std::vector<const GraphCapture*> captures;
  for (const GraphCapture& capture : all) {
    if (!has_own || of_rank(capture)) captures.push_back(&capture);
  }
  std::ranges::stable_sort(captures, {}, &GraphCapture::rows);
  return captures;
}

void lend_to(Recording& recording, Gpu& gpu, const std::vector<GraphCapture>& all) {
  const std::vector<const GraphCapture*> captures = captures_for(gpu, all);
  LabelCopier copier(recording, recording.hosts[gpu.host]);
  std::int64_t replays = 0, unmatched = 0;
  for (ReplayedGraph& graph : graphs_of(recording, gpu)) {
    choose_capture(recording, gpu, captures, graph);
    replays += std::ssize(graph.replays);
    unmatched += graph.capture == nullptr ? std::ssize(graph.replays) : 0;
    if (graph.capture != nullptr) copier.lend(graph, gpu);
  }
  if (unmatched == 0) return;
  recording.warnings.add(WarningId::missing_data,
                         "No one capture fits {} of {}, whose kernels so have no operators. Give the capture of the "
                         "same model and batch size.",
                         format_count(unmatched), format_count(replays, "graph replay"));
}

// Any other trace without GPU work has been refused already.
void note_lone_captures(std::vector<Recording>& recordings) {
  const auto ran_nothing = [](const Recording& each) { return each.gpus.empty() && !each.hosts.empty(); };
  for (Recording& recording : recordings) {
    if (recording.kind != SourceKind::profiler_trace) continue;
    std::size_t captured = 0, ran = 0;
    for (const GraphCapture& capture : captures_in(recording)) captured += capture.launches.size();
    for (const Gpu& gpu : recording.gpus) ran += gpu.events.size();
    if (captured <= ran) continue;
    const Error error(recording.path + " captures CUDA graphs, and no input replays one",
                      "name the trace of their replay beside it");
    if (std::ranges::all_of(recordings, ran_nothing)) throw Error(error);
    recording.warnings.add(WarningId::missing_data, "{}: {}", error.what(), error.remedy());
  }
}

}  // namespace

void lend_captures(std::vector<Recording>& recordings) {
  const auto replays = [](const Recording& each) {
    return each.kind == SourceKind::profiler_trace && std::ranges::any_of(each.gpus, replays_graphs);
  };
  if (std::ranges::none_of(recordings, replays)) return note_lone_captures(recordings);
  std::vector<GraphCapture> captures;
  std::vector<Recording*> only_captures;
  for (Recording& recording : recordings) {
    if (recording.kind != SourceKind::profiler_trace) continue;
    const std::size_t before = captures.size();
    std::ranges::move(captures_in(recording), std::back_inserter(captures));
    if (captures.size() > before && !replays(recording)) only_captures.push_back(&recording);
  }
  if (captures.empty()) return;
  for (Recording& recording : recordings) {
    for (Gpu& gpu : recording.gpus) {
      if (recording.kind == SourceKind::profiler_trace && replays_graphs(gpu)) lend_to(recording, gpu, captures);
    }
  }
  for (Recording* recording : only_captures) *recording = {.path = recording->path, .format = recording->format};
}

}  // namespace gpuwhy
