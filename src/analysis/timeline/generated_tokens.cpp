// A plain `generate` announces nothing. Each pass ends in the choice of a token, and its matmuls' rows tell its phase.
#include <map>
#include <set>

#include "analysis/timeline/iterations.hpp"
#include "analysis/timeline/sweep.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kFewestPasses = 3;

// The events from `first` to the choice of a token.
struct ModelPass {
  Index first = 0;
  Index choice = 0;
  std::vector<Index> matmuls;
  bool attends = false;
  bool trains = false;
};

// Of the first matrix that the event's operator takes, where its shapes are this call's own.
std::optional<std::int64_t> rows_given_to(const Timeline& timeline, const GpuEvent& event) {
  const HostTimeline& host = timeline.host();
  if (timeline.from_graph(event) && !timeline.has_label(event)) return std::nullopt;
  const Index op = enclosing(host, timeline.range_of(event), [](const HostRange& r) { return r.inputs != kNone; });
  if (op == kNone || host.unlike_labels.contains(op)) return std::nullopt;
  for (const Argument& argument : timeline.recording().inputs[host.ranges[op].inputs]) {
    if (argument.dims.size() > 2) break;
    if (argument.dims.size() == 2 && argument.dims[0] > 0 && argument.dims[0] < std::int64_t{1} << 40)
      return argument.dims[0];
  }
  return std::nullopt;
}

// What most of its matmuls have: the last one, and an expert's, take fewer.
std::optional<std::int64_t> usual_rows(const Timeline& timeline, const ModelPass& pass) {
  std::map<std::int64_t, std::size_t> uses;
  for (const Index position : pass.matmuls) {
    if (const auto rows = rows_given_to(timeline, timeline[position])) ++uses[*rows];
  }
  const auto most = std::ranges::max_element(uses, {}, [](const auto& each) { return each.second; });
  return most != uses.end() && most->second > 1 ? std::optional(most->first) : std::nullopt;
}

// The first pass of a stretch may lack its beginning, or follow other work. Returns whether it is whole.
bool trim_first(const Timeline& timeline, ModelPass& pass, std::size_t usual_matmuls) {
  constexpr double kFewest = 0.9, kMost = 1.5;  // a library splits some shapes into two kernels
  const double share = static_cast<double>(pass.matmuls.size()) / static_cast<double>(usual_matmuls);
  if (share < kFewest / kMost || share > kMost) return false;
  if (share < kFewest && pass.matmuls.front() == pass.first) return false;
  for (Index i = pass.first + 1; i <= pass.matmuls.front(); ++i) {
    if (timeline[i].start - timeline[i - 1].end >= kShortestStall) pass.first = i;
  }
  return true;
}

std::vector<ModelPass> passes_in(const Timeline& timeline, const Stretch& stretch) {
  const auto class_at = [&](std::size_t i) -> const KernelClass& {
    return timeline.class_of(timeline[static_cast<Index>(i)].name);
  };
  std::vector<ModelPass> passes;
  ModelPass pass{stretch.first};
  for (Index i = stretch.first; i < stretch.last; ++i) {
    const KernelClass& kernel = class_at(i);
    if (kernel.category == Category::matmul) pass.matmuls.push_back(i);
    pass.attends |= kernel.category == Category::attention || kernel.category == Category::softmax;
    pass.trains |= kernel.backward && kernel.category != Category::convolution;
    if (!chooses_token(i, stretch.last, class_at)) continue;
    pass.choice = i;
    if (pass.attends && !pass.trains && !pass.matmuls.empty()) passes.push_back(std::move(pass));
    pass = {i + 1};
  }
  if (passes.size() < kFewestPasses) return {};
  if (passes[0].first == stretch.first && !trim_first(timeline, passes[0], passes[1].matmuls.size()))
    passes.erase(passes.begin());
  return passes;
}

std::set<std::pair<NameId, Index>> matmul_kinds(const Timeline& timeline, const ModelPass& pass) {
  std::set<std::pair<NameId, Index>> kinds;
  for (const Index position : pass.matmuls) kinds.emplace(timeline[position].name, timeline[position].geometry);
  return kinds;
}

// Without a cache, a pass reads all that the one before it did and one token more, and still yields only that token.
std::optional<Batch> batch_in(const Timeline& timeline, std::span<const ModelPass> passes, std::size_t at) {
  const ModelPass& pass = passes[at];
  const auto requests = rows_given_to(timeline, timeline[pass.choice]);
  if (!requests) return std::nullopt;
  const Batch decode{.phase = Phase::decode, .requests = *requests, .tokens = requests};
  const auto rows = usual_rows(timeline, pass);
  if (!rows) {
    // A graph or a pass that was not labelled: a decode step runs the same matmuls as one beside it.
    const auto like = [&](std::size_t other) {
      return other < passes.size() && matmul_kinds(timeline, passes[other]) == matmul_kinds(timeline, pass);
    };
    return like(at - 1) || like(at + 1) ? decode : Batch{.phase = Phase::prefill, .requests = *requests};
  }
  if (*rows <= *requests || (at > 0 && usual_rows(timeline, passes[at - 1]) == *rows - *requests)) return decode;
  return Batch{.phase = Phase::prefill, .requests = *requests, .tokens = rows};
}

}  // namespace

std::vector<Iteration> generated_iterations(const Timeline& timeline, std::span<const Stretch> stretches) {
  std::vector<Iteration> iterations;
  for (const Stretch& stretch : stretches) {
    const std::vector<ModelPass> passes = passes_in(timeline, stretch);
    for (std::size_t i = 0; i < passes.size(); ++i) {
      const ModelPass& pass = passes[i];
      const std::optional<Batch> batch = passes.size() > 1 ? batch_in(timeline, passes, i) : std::nullopt;
      if (!batch) continue;
      const bool follows = i > 0 && passes[i - 1].choice + 1 == pass.first;
      Interval time{follows ? timeline[pass.first - 1].end : timeline[pass.first].start, timeline[pass.choice].end};
      if (!iterations.empty()) time.start = std::max(time.start, iterations.back().time.end);
      const Interval issued{timeline.issued_at(timeline[pass.matmuls.front()]),
                            timeline.issued_at(timeline[pass.choice])};
      if (time.length() > 0) iterations.push_back({issued, *batch, time, batch->phase == Phase::prefill});
    }
  }
  // A classifier also takes the best score of each pass and collects them, but never decodes.
  const auto decodes = [](const Iteration& each) { return each.batch.phase == Phase::decode; };
  return std::ranges::any_of(iterations, decodes) ? iterations : std::vector<Iteration>();
}

}  // namespace gpuwhy
