#include "import/formats/run/payloads/purposes.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "import/core/hlo/scope.hpp"
#include "import/core/hlo/text.hpp"
#include "import/formats/run/payloads/sources.hpp"

namespace gpuwhy::run_import {
namespace {

// Null if the thread had none. The middle of a call is safe from small errors between the two clocks.
const record::Turn* turn_of(const record::Call& call, std::span<const record::Turn> turns) {
  const std::pair middle(call.thread, call.start.ns + static_cast<Nanoseconds>(call.duration / 2));
  const auto after = std::ranges::upper_bound(
      turns, middle, {}, [](const record::Turn& turn) { return std::pair(turn.thread, turn.time.ns); });
  return after != turns.begin() && (after - 1)->thread == call.thread ? &*(after - 1) : nullptr;
}

// In the order of their launches, and within one launch as they ran.
std::vector<Index> in_launch_order(const std::vector<record::KernelOrCopy>& work) {
  std::vector<Index> order(work.size());
  for (Index i = 0; i < order.size(); ++i) order[i] = i;
  std::ranges::stable_sort(order, {}, [&](Index i) { return std::pair(work[i].correlation, work[i].start.ns); });
  return order;
}

}  // namespace

Purposes::Purposes(const Contents& contents, Recording& recording, SiteTable& sites)
    : contents_(contents),
      recording_(recording),
      sites_(sites),
      costs_(recording),
      collectives_(recording),
      exchanges_(contents.payloads, recording.names) {}

// In a graph, a node that runs again is in a loop, and begins another execution.
std::vector<Purposes::Execution> Purposes::executions_in(const TracedWindow& window) {
  std::unordered_map<std::uint32_t, const record::Call*> calls;
  for (const record::Call& call : window.calls) calls[call.correlation] = &call;
  std::vector<Execution> executions;
  std::unordered_map<const record::Turn*, std::size_t> of_turn;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, std::pair<std::size_t, std::set<std::uint32_t>>>
      in_graph;
  std::optional<std::uint32_t> launch;
  for (const Index i : in_launch_order(window.work)) {
    const record::KernelOrCopy& work = window.work[i];
    if (std::exchange(launch, work.correlation) != work.correlation) in_graph.clear();
    const auto found = calls.find(work.correlation);
    const record::Call* call = found != calls.end() ? found->second : nullptr;
    const record::Turn* turn = call != nullptr && !work.in_graph ? turn_of(*call, window.turns) : nullptr;
    const record::Node node = i < window.nodes.size() ? window.nodes[i] : record::Node{};
    const record::Purpose purpose = turn != nullptr ? turn->purpose : node.purpose;
    if (!purpose) continue;
    std::size_t which = executions.size();
    if (turn != nullptr) {
      which = of_turn.try_emplace(turn, which).first->second;
    } else {
      auto& [open, nodes] = in_graph[{purpose.instruction, purpose.exchange, node.turn}];
      if (nodes.contains(node.id)) nodes.clear();
      which = open = nodes.empty() ? which : open;
      nodes.insert(node.id);
    }
    const Nanoseconds start = call != nullptr ? call->start.ns : work.start.ns;
    if (which == executions.size()) executions.push_back({purpose, {start, start}});
    Execution& execution = executions[which];
    execution.time.end =
        std::max(execution.time.end, start + static_cast<Nanoseconds>(call != nullptr ? call->duration : 0));
    execution.work.push_back(i);
  }
  return executions;
}

const Purposes::Meaning* Purposes::meaning_of(std::size_t process, std::uint32_t instruction) {
  if (instruction == 0) return nullptr;
  const auto [entry, fresh] = meanings_.try_emplace({process, instruction});
  std::optional<Meaning>& meaning = entry->second;
  if (!fresh) return meaning ? &*meaning : nullptr;
  const record::Instruction& text = contents_.payloads[process].instructions[instruction];
  std::optional<hlo::Instruction> parsed = hlo::parse_instruction(text.hlo, text.called, text.operands);
  if (!parsed) {
    ++unreadable_;
    return nullptr;
  }
  parsed->metadata = origin_of(*parsed, text.callers, text.sources);
  const std::optional<Collective> collective = hlo::collective_of(*parsed, recording_.names);
  return &meaning.emplace(Meaning{HostRange{.name = recording_.names.intern(hlo::operator_name(*parsed)),
                                            .inputs = collective ? kNone : costs_.add(*parsed, Vendor::nvidia),
                                            .site = hlo::site_of(parsed->metadata, sites_)},
                                  collective});
}

// XLA runs small collectives with kernels of its own.
void Purposes::add_collectives(const TracedWindow& window, const Execution& execution, const Meaning* meaning,
                               std::vector<Index>& of_work) {
  const record::Purpose purpose = execution.purpose;
  const std::optional<Collective> stated = meaning != nullptr ? meaning->collective : std::nullopt;
  if (purpose.exchange == 0 && !stated) return;
  std::vector<Index> kernels;
  for (const Index i : execution.work) {
    const record::KernelOrCopy& work = window.work[i];
    const bool carries = purpose.exchange == 0 || contains(recording_.names[work.name], "nccl");
    if (work.kind == EventKind::kernel && carries) kernels.push_back(i);
  }
  if (kernels.empty()) return;
  if (stated && purpose.exchange == 0) {
    of_work[std::ranges::max(kernels, {}, [&](Index i) { return window.work[i].duration; })] =
        collectives_.intern(*stated);
    return;
  }
  // In a graph they may run in any order, but were made in that of their launches.
  std::ranges::stable_sort(kernels, {}, [&](Index i) { return i < window.nodes.size() ? window.nodes[i].id : 0; });
  const auto [entry, fresh] =
      shared_out_.try_emplace({window.process, purpose.instruction, purpose.exchange, kernels.size()});
  if (fresh) {
    const record::Exchange& exchange = contents_.payloads[window.process].exchanges[purpose.exchange];
    for (const Collective& each :
         exchanges_.collectives_of(window.process, exchange, kernels.size(), stated ? stated->group_size : 0)) {
      entry->second.push_back(collectives_.intern(each));
    }
  }
  if (entry->second.empty()) unmatched_ += std::ssize(kernels);
  for (std::size_t i = 0; i < entry->second.size(); ++i) of_work[kernels[i]] = entry->second[i];
}

std::vector<Index> Purposes::apply(const TracedWindow& window, HostLabels& labels, CarriedLabels& carried) {
  std::vector<Index> collectives(window.work.size(), kNone);
  if (window.turns.empty() && window.nodes.empty()) return collectives;
  for (const Execution& execution : executions_in(window)) {
    const Meaning* meaning = meaning_of(window.process, execution.purpose.instruction);
    add_collectives(window, execution, meaning, collectives);
    if (meaning == nullptr) continue;
    HostRange label = meaning->range;
    label.start = execution.time.start;
    label.end = execution.time.end;
    label.parent = carried.of_work[execution.work[0]];
    if (label.site == kNone && label.parent != kNone) label.site = labels.ranges[label.parent].site;
    for (const Index i : execution.work) carried.of_work[i] = static_cast<Index>(labels.ranges.size());
    labels.ranges.push_back(label);
  }
  return collectives;
}

void Purposes::warn() {
  recording_.warnings.add_count(WarningId::missing_data,
                                "could not read the HLO of {}, whose kernels have no FLOPs or bytes", unreadable_,
                                "instruction");
  recording_.warnings.add_count(
      WarningId::missing_data, "found no size for {} of NCCL's, launched for a group of calls on several communicators",
      unmatched_, "kernel");
}

}  // namespace gpuwhy::run_import
