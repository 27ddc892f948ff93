// What each instruction of a program's schedule makes the GPU do.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "import/core/hlo/shapes.hpp"
#include "import/formats/jax/program.hpp"

namespace gpuwhy::jax {
namespace {

constexpr std::string_view kIdleOpcodes[] = {"parameter",    "constant",  "tuple",          "get-tuple-element",
                                             "bitcast",      "after-all", "add-dependency", "opt-barrier",
                                             "partition-id", "replica-id"};

std::string as_kernel_name(std::string_view name) {
  std::string kernel(name);
  std::ranges::replace_if(
      kernel, [](char c) { return c == '.' || c == '-'; }, '_');
  return kernel;
}

std::uint64_t signature_of(const hlo::Instruction& fusion) {
  std::string text = fmt::format("{}{}", hlo::bytes_of(fusion.shape), hlo::first_array(fusion.shape).dims);
  for (const hlo::Operand& operand : fusion.operands)
    text += fmt::format("{}{}", operand.shape.type, operand.shape.dims);
  // In any order, as that of the message may differ between like fusions.
  std::uint64_t signature = std::hash<std::string>()(text);
  for (const auto& computation : fusion.called) {
    for (const hlo::Instruction& inner : computation->instructions) signature += std::hash<std::string>()(inner.opcode);
  }
  return signature | 2;
}

Command::Kind kind_of_command(const hlo::Instruction& instruction) {
  using enum Command::Kind;
  const std::string_view opcode = instruction.opcode;
  const std::string_view config = instruction.backend_config;
  StringPool unused;
  if (hlo::collective_of(instruction, unused)) return collective;
  if (opcode == "while" || opcode == "conditional" || opcode == "call") return barrier;
  if (opcode == "copy" || opcode == "copy-start" || contains(config, "__dynamic_memcpy")) return copy;
  if (opcode.ends_with("-done") || instruction.custom_call_target == "AllocateBuffer") return nothing;
  if (opcode == "async-start") {
    const hlo::Instruction* inner = instruction.called.empty() ? nullptr : hlo::root_of(*instruction.called[0]);
    // XLA turns a fusion that only slices into a copy on another stream.
    return inner != nullptr && inner->opcode == "fusion" ? copy : library;
  }
  const bool is_foreign = contains(config, "__cudnn$fusion") || contains(config, "__custom_fusion");
  return opcode == "fusion" && !is_foreign ? own : library;
}

}  // namespace

Command Program::command_of(const Body& body, const Entry& entry) {
  // Decoding these would copy a loop's whole state for each of its arrays.
  spend(entry.message.size());
  if (std::ranges::count(kIdleOpcodes, field_of(entry.message, 2).bytes) != 0) return {.name = entry.name};
  const hlo::Instruction instruction = decode(body, entry, 0);
  Command command{.kind = kind_of_command(instruction), .name = entry.name};
  if (instruction.opcode.ends_with("-done") && !instruction.operands.empty()) {
    if (const auto start = by_name_.find(instruction.operands[0].name); start != by_name_.end()) {
      command.start = start->first;
    }
  }
  if (command.kind == Command::Kind::own) {
    command.kernel = as_kernel_name(entry.name);
    command.signature = signature_of(instruction);
  }
  return command;
}

const std::vector<Command>& Program::schedule() {
  if (!commands_.empty()) return commands_;
  std::vector<Command> commands;
  for_each_of(schedule_, 1, [&](std::string_view sequence) {
    const auto body = bodies_.find(field_of(sequence, 1).number);
    if (body == bodies_.end()) return;
    for (const std::int64_t id : numbers_of(field_of(sequence, 2).bytes, 1)) {
      const auto place = body->second.by_id.find(static_cast<LocalId>(id));
      if (place == body->second.by_id.end() || commands.size() > 2 * by_name_.size()) throw protozero::exception();
      commands.push_back(command_of(body->second, body->second.entries[place->second]));
    }
    commands.push_back({.kind = Command::Kind::barrier});
  });
  return commands_ = std::move(commands);
}

}  // namespace gpuwhy::jax
