#include "import/formats/jax/labels.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "import/core/hlo/scope.hpp"
#include "import/core/text/number.hpp"
#include "import/formats/jax/executions.hpp"
#include "import/formats/jax/graphs.hpp"

namespace gpuwhy::jax {
namespace {

// Without HLO, an instruction is usually named after its opcode: "all-reduce-start.3".
hlo::Instruction guessed_instruction(std::string_view name, std::string_view op_name, std::string_view source) {
  hlo::Instruction instruction{.opcode = std::string(name.substr(0, name.find('.'))),
                               .metadata = {.op_name = std::string(op_name)}};
  const std::size_t colon = source.rfind(':');
  std::string_view digits = source.substr(colon + 1);
  if (const std::optional<int> line = take_integer<int>(digits); line && colon != kNowhere) {
    instruction.metadata.stack.push_back({std::string(source.substr(0, colon)), "", *line});
  }
  return instruction;
}

bool has_devices_below(const hlo::Instruction& instruction, int count) {
  for (const hlo::Dims& group : instruction.replica_groups) {
    if (std::ranges::any_of(group, [&](std::int64_t id) { return id >= count; })) return false;
  }
  for (const auto& computation : instruction.called) {
    const auto is_below = [&](const hlo::Instruction& inner) { return has_devices_below(inner, count); };
    if (!std::ranges::all_of(computation->instructions, is_below)) return false;
  }
  return true;
}

// XLA may warm a graph up by running it once as plain launches, so where a later run shows them all, the first is left
// out.
std::set<std::string_view> run_outside_graphs(const StringPool& names, const std::vector<Origin>& origins,
                                              std::span<const Index> events) {
  const auto first = std::ranges::find_if(events, [&](Index i) { return origins[i].replayed; });
  const bool runs_again = std::any_of(first, events.end(), [&](Index i) {
    return origins[i].instruction == origins[*first].instruction &&
           origins[i].correlation != origins[*first].correlation;
  });
  std::set<std::string_view> outside;
  for (const Index i : runs_again ? std::span(first, events.end()) : events) {
    if (!origins[i].replayed) outside.insert(names[origins[i].instruction]);
  }
  return outside;
}

}  // namespace

Labeller::Labeller(Recording& recording, const Protos& protos, int local_gpus)
    : recording_(recording), protos_(protos), local_gpus_(local_gpus), sites_(recording), collectives_(recording) {}

// A name without an id must be that of one program.
Program* Labeller::program_named(std::string_view name) {
  auto proto = protos_.find(name);
  if (proto == protos_.end()) {
    const std::string start = std::string(name) + "(";
    const auto fits = [&](Protos::const_iterator at) { return at != protos_.end() && at->first.starts_with(start); };
    proto = protos_.lower_bound(start);
    if (!fits(proto) || fits(std::next(proto))) return nullptr;
  }
  const auto [entry, fresh] = programs_.try_emplace(proto->first);
  std::optional<Program>& program = entry->second;
  if (fresh) program.emplace(proto->second);
  return program ? &*program : nullptr;
}

std::optional<hlo::Instruction> Labeller::instruction_of(const Origin& origin) {
  try {
    Program* program = program_named(recording_.names[origin.program]);
    return program == nullptr ? std::nullopt : program->find(recording_.names[origin.instruction]);
  } catch (const protozero::exception&) {
    damaged_.insert(origin.program);
    return std::nullopt;
  }
}

const Labeller::Meaning& Labeller::meaning_of(const Origin& origin, const DeviceInfo& device) {
  const auto [entry, fresh] =
      meanings_.try_emplace({origin.program, origin.instruction, origin.op_name, origin.source});
  Meaning& meaning = entry->second;
  if (!fresh) return meaning;
  StringPool& names = recording_.names;
  std::optional<hlo::Instruction> found = instruction_of(origin);
  meaning.compiled = found.has_value();
  const hlo::Instruction instruction =
      found ? std::move(*found)
            : guessed_instruction(names[origin.instruction], names[origin.op_name], names[origin.source]);
  meaning.range = {.name = names.intern(hlo::operator_name(instruction)),
                   .site = hlo::site_of(instruction.metadata, sites_)};

  // Only where every device is this host's is a GPU's index also its id in a group.
  std::optional<std::int64_t> replica;
  if (has_devices_below(instruction, local_gpus_)) replica = device.index;
  if (const std::optional<Collective> collective = hlo::collective_of(instruction, names, replica)) {
    meaning.collective = collectives_.intern(*collective);
  } else if (meaning.compiled) {
    meaning.range.inputs = costs_.add(instruction, device.vendor);
  }
  return meaning;
}

void Labeller::add_label(Gpu& gpu, const Execution& execution, const Meaning& meaning) {
  HostTimeline& host = recording_.hosts[gpu.host];
  HostRange label = meaning.range;
  const GpuEvent& first = gpu.events[execution.front()];
  label.start = label.end = first.start;
  if (first.launch != kNone) {
    const HostCall& call = host.calls[first.launch];
    label.start = call.start;
    label.end = call.end;
    label.thread = call.thread;
    label.parent = call.range;
  }
  for (const Index i : execution) {
    gpu.labels[i] = static_cast<Index>(host.ranges.size());
    if (gpu.events[i].launch != kNone) label.end = std::max(label.end, host.calls[gpu.events[i].launch].end);
  }
  host.ranges.push_back(label);
  ++host.label_count;
  if (meaning.collective == kNone) return;

  // The message is counted once, on the kernel that took longest.
  const auto weight = [&](Index i) {
    return std::pair(gpu.events[i].kind == EventKind::kernel, gpu.events[i].end - gpu.events[i].start);
  };
  GpuEvent& carrier = gpu.events[std::ranges::max(execution, {}, weight)];
  if (carrier.kind != EventKind::kernel) return;
  const Collective& collective = recording_.collectives[meaning.collective];
  carrier.collective = meaning.collective;
  carrier.bytes = std::max(collective.in_bytes, collective.out_bytes);
}

// `events` are the program's, in order of launch and then of time. Like replays are matched once.
void Labeller::match_replays(const Gpu& gpu, NameId program, std::vector<Origin>& origins,
                             const std::vector<Index>& events) {
  StringPool& names = recording_.names;
  Program* compiled = program_named(names[program]);
  if (compiled == nullptr) return;
  GraphMatcher matcher(*compiled, run_outside_graphs(names, origins, events));
  std::map<std::vector<NameId>, std::vector<GraphMatcher::Match>> known;  // by the graph's name and its nodes'
  for (std::size_t first = 0, last = 0; first < events.size(); first = last) {
    const Origin graph = origins[events[first]];
    std::vector<NameId> key{graph.instruction};
    std::vector<Node> nodes;
    for (; last < events.size() && origins[events[last]].correlation == graph.correlation &&
           origins[events[last]].instruction == graph.instruction;
         ++last) {
      const GpuEvent& event = gpu.events[events[last]];
      key.push_back(event.name);
      nodes.push_back({names[event.name], event.kind});
    }
    if (!graph.replayed) continue;
    const auto [entry, fresh] = known.try_emplace(std::move(key));
    if (fresh) entry->second = matcher.match(nodes);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const GraphMatcher::Match& match = entry->second[i];
      if (match.instruction.empty()) continue;
      Origin& origin = origins[events[first + i]];
      origin.instruction = names.intern(match.instruction);
      origin.execution = static_cast<std::int64_t>(1 + first + match.execution);
      origin.replayed = false;
    }
  }
}

void Labeller::match_graphs(const Gpu& gpu, std::vector<Origin>& origins) {
  std::map<NameId, std::vector<Index>> by_program;
  for (const Index i : in_launch_order(gpu, origins)) by_program[origins[i].program].push_back(i);
  for (const auto& [program, events] : by_program) {
    try {
      if (std::ranges::any_of(events, [&](Index i) { return origins[i].replayed; })) {
        match_replays(gpu, program, origins, events);
      }
    } catch (const protozero::exception&) {
      damaged_.insert(program);
    }
  }
  for (Origin& origin : origins) {
    if (!origin.replayed) continue;
    ++unmatched_;
    origin.instruction = 0;
  }
}

void Labeller::label(Gpu& gpu, std::vector<Origin>& origins) {
  match_graphs(gpu, origins);
  if (std::ranges::all_of(origins, [](const Origin& origin) { return origin.instruction == 0; })) return;
  if (gpu.host == kNone) {
    gpu.host = static_cast<Index>(recording_.hosts.size());
    recording_.hosts.emplace_back();
  }
  // Only a collective means something else on each GPU.
  std::erase_if(meanings_, [](const auto& entry) { return entry.second.collective != kNone; });
  gpu.labels.assign(gpu.events.size(), kNone);
  for (const Execution& execution : find_executions(gpu, recording_.hosts[gpu.host], origins)) {
    const Meaning& meaning = meaning_of(origins[execution.front()], gpu.device);
    if (!meaning.compiled) unmatched_ += std::ssize(execution);
    add_label(gpu, execution, meaning);
  }
}

void Labeller::warn() {
  recording_.warnings.add_count(WarningId::damaged_data, "the HLO of {} is damaged, or nested too deeply",
                                std::ssize(damaged_), "program");
  if (protos_.empty()) return;
  recording_.warnings.add_count(WarningId::missing_data, "found no HLO instruction, and so no FLOPs or bytes, for {}",
                                unmatched_, "GPU event");
}

}  // namespace gpuwhy::jax
