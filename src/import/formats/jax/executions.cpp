#include "import/formats/jax/executions.hpp"

#include <algorithm>
#include <tuple>

namespace gpuwhy::jax {
namespace {

// What tells one execution from the next: NVIDIA's profiler numbers them, and XLA puts a range around each. 0 if
// neither was recorded.
std::int64_t mark_of(const GpuEvent& event, const HostTimeline& host, const Origin& origin) {
  constexpr int kMostRangesInside = 8;
  if (origin.execution != 0 || event.in_graph) return origin.execution;
  Index range = event.launch == kNone ? kNone : host.calls[event.launch].range;
  for (int depth = 0; range != kNone && depth < kMostRangesInside; ++depth, range = host.ranges[range].parent) {
    if (host.ranges[range].name == origin.instruction) return -1 - std::int64_t{range};
  }
  return 0;
}

// Without marks, launches in a row are as many executions as their kernels repeat.
void split_repeats(const Gpu& gpu, std::vector<Index>& row, std::vector<std::vector<Index>>& executions) {
  constexpr std::ptrdiff_t kLongestRepeat = 64;
  const auto same = [&](Index a, Index b) {
    return gpu.events[a].name == gpu.events[b].name && gpu.events[a].geometry == gpu.events[b].geometry;
  };
  const auto repeats = [&](std::ptrdiff_t every) {
    return std::ssize(row) % every == 0 && std::equal(row.begin() + every, row.end(), row.begin(), same);
  };
  std::ptrdiff_t period = 1;
  while (period < std::ssize(row) && !repeats(period)) period = period < kLongestRepeat ? period + 1 : std::ssize(row);
  for (auto first = row.begin(); first != row.end(); first += period) executions.emplace_back(first, first + period);
  row.clear();
}

}  // namespace

std::vector<Index> in_launch_order(const Gpu& gpu, const std::vector<Origin>& origins) {
  std::vector<Index> order;
  for (Index i = 0; i < origins.size(); ++i) {
    if (origins[i].instruction != 0) order.push_back(i);
  }
  std::ranges::stable_sort(order, {}, [&](Index i) { return std::pair(origins[i].correlation, gpu.events[i].start); });
  return order;
}

std::vector<std::vector<Index>> find_executions(const Gpu& gpu, const HostTimeline& host,
                                                const std::vector<Origin>& origins) {
  std::vector<std::vector<Index>> executions;
  std::map<std::tuple<NameId, NameId, std::int64_t>, std::size_t> marked;
  std::vector<Index> row;
  for (const Index i : in_launch_order(gpu, origins)) {
    const Origin& origin = origins[i];
    if (!row.empty() &&
        (origins[row[0]].program != origin.program || origins[row[0]].instruction != origin.instruction)) {
      split_repeats(gpu, row, executions);
    }
    if (const std::int64_t mark = mark_of(gpu.events[i], host, origin); mark != 0) {
      const auto [entry, fresh] = marked.try_emplace({origin.program, origin.instruction, mark}, executions.size());
      (fresh ? executions.emplace_back() : executions[entry->second]).push_back(i);
    } else {
      row.push_back(i);
    }
  }
  split_repeats(gpu, row, executions);
  return executions;
}

}  // namespace gpuwhy::jax
