#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "import/core/hlo/hlo.hpp"
#include "import/core/hlo/shapes.hpp"

namespace gpuwhy::hlo {
namespace {

constexpr std::string_view kCollectives[] = {"all-reduce",           "all-gather", "reduce-scatter",
                                             "ragged-all-to-all",    "all-to-all", "collective-permute",
                                             "collective-broadcast", "send",       "recv"};

// Empty for any other opcode.
std::string_view collective_name(std::string_view opcode) {
  if (opcode.ends_with("-start")) opcode.remove_suffix(std::string_view("-start").size());
  return std::ranges::find(kCollectives, opcode) != std::end(kCollectives) ? opcode : "";
}

std::uint64_t whole_bytes(double bytes) { return bytes > 0 && bytes < 1e18 ? static_cast<std::uint64_t>(bytes) : 0; }

// What it gets. The result of a start also holds its operands, and that of a receive a token.
double received_bytes(const Instruction& instruction, std::string_view name, double given) {
  const std::vector<Shape>& members = instruction.shape.members;
  if (name == "recv") return bytes_of(first_array(instruction.shape));
  if (name == "send") return 0;
  if (name != "all-gather" && name != "reduce-scatter") return given;
  return bytes_of(instruction.opcode != name && members.size() > 1 ? members[1] : instruction.shape);
}

const Dims* group_of(const std::vector<Dims>& groups, std::optional<std::int64_t> replica) {
  for (const Dims& group : groups) {
    if (groups.size() == 1 || (replica && std::ranges::find(group, *replica) != group.end())) return &group;
  }
  return nullptr;
}

Collective describe(const Instruction& instruction, const Computation* around, StringPool& names,
                    std::optional<std::int64_t> replica) {
  const std::string_view name = collective_name(instruction.opcode);
  Collective collective{.name = names.intern(name), .group_size = instruction.group_size};
  if (const Dims* group = group_of(instruction.replica_groups, replica); group != nullptr && !group->empty()) {
    collective.group = collective.ranks = names.intern(fmt::format("[{}]", fmt::join(*group, ", ")));
    collective.group_size = static_cast<int>(group->size());
  }
  if (name == "ragged-all-to-all") return collective;  // its sizes are data

  double given = 0;
  for (const Operand& operand : instruction.operands) {
    const Shape* shape = &operand.shape;
    if (shape->type.empty() && around != nullptr) {
      const auto maker = std::ranges::find(around->instructions, operand.name, &Instruction::name);
      if (maker != around->instructions.end()) shape = &maker->shape;
    }
    given += bytes_of(*shape);
  }
  collective.in_bytes = whole_bytes(given);
  collective.out_bytes = whole_bytes(received_bytes(instruction, name, given));
  return collective;
}

}  // namespace

std::optional<Collective> collective_of(const Instruction& instruction, StringPool& names,
                                        std::optional<std::int64_t> replica) {
  // An asynchronous start, or a fusion with a slice, or the one around the other.
  const Instruction* outer = &instruction;
  for (int depth = 0; depth < 2 && outer != nullptr && !outer->called.empty(); ++depth) {
    if (outer->opcode != "fusion" && !outer->opcode.ends_with("-start")) break;
    const Computation& computation = *outer->called[0];
    for (const Instruction& inner : computation.instructions) {
      if (!collective_name(inner.opcode).empty()) return describe(inner, &computation, names, replica);
    }
    outer = root_of(computation);
  }
  if (collective_name(instruction.opcode).empty()) return std::nullopt;
  return describe(instruction, nullptr, names, replica);
}

}  // namespace gpuwhy::hlo
