// The numbers are those of the fields in XLA's hlo.proto.
#include "import/formats/jax/program.hpp"

#include <algorithm>

#include "import/core/timeline/tables.hpp"
#include "import/formats/jax/hlo_fields.hpp"

namespace gpuwhy::jax {
namespace {

constexpr std::size_t kMostFrames = 200;
constexpr std::size_t kLongestPath = 4096;

// Ids in the tables of stacks count from 1.
std::string_view numbered(const std::vector<std::string_view>& table, std::int64_t id) {
  return id >= 1 && id <= std::ssize(table) ? table[id - 1].substr(0, kLongestPath) : "";
}

}  // namespace

Program::Program(std::string_view proto) : budget_(64 * proto.size() + 1'000'000) {
  for_each_field(field_of(proto, 1).bytes, [&](const Field& field) {
    if (field.tag == 3) index_computation(field.bytes);
    if (field.tag == 7) schedule_ = field.bytes;
    if (field.tag == 15) devices_ = read_device_assignment(field.bytes);
    if (field.tag == 22) payloads_.push_back(field.bytes);
    if (field.tag != 17) return;
    const std::array tables{&stacks_.files, &stacks_.functions, &stacks_.locations, &stacks_.frames};
    for_each_field(field.bytes, [&](const Field& row) {
      if (row.tag <= tables.size()) tables[row.tag - 1]->push_back(row.bytes);
    });
  });
}

void Program::index_computation(std::string_view message) {
  const auto [place, fresh] = bodies_.try_emplace(field_of(message, 5).number);
  if (!fresh) throw protozero::exception();
  Body& body = place->second;
  body.root = static_cast<LocalId>(field_of(message, 6).number);
  const bool fused = field_of(message, 7).number != 0;
  for_each_of(message, 2, [&](std::string_view instruction) {
    Entry entry{.message = instruction};
    LocalId id = 0;
    for_each_field(instruction, [&](const Field& field) {
      if (field.tag == 1) entry.name = field.bytes;
      if (field.tag == 3) entry.shape = field.bytes;
      if (field.tag == 35) id = static_cast<LocalId>(field.number);
    });
    if (entry.name.empty()) throw protozero::exception();
    body.by_id[id] = body.entries.size();
    if (!fused) by_name_[entry.name] = {&body, body.entries.size()};
    body.entries.push_back(entry);
  });
}

void Program::spend(std::size_t bytes) {
  if (bytes >= budget_) throw protozero::exception();
  budget_ -= bytes + 1;
}

std::optional<hlo::Instruction> Program::find(std::string_view name) {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return std::nullopt;
  const auto [body, position] = found->second;
  metadata_ = {};
  hlo::Instruction instruction = decode(*body, body->entries[position], 0);
  instruction.metadata = decode_metadata(metadata_.second);
  return instruction;
}

void Program::decode_field(const Field& field, hlo::Instruction& instruction) {
  switch (field.tag) {
    case 2:
      instruction.opcode = field.bytes;
      break;
    case 9:
      instruction.parameter = field.number;
      break;
    case 15:
      instruction.convolution.lhs_dilation = read_base_dilation(field.bytes);
      break;
    case 16:
      instruction.convolution.labels = read_convolution_labels(field.bytes);
      break;
    case 28:
      instruction.custom_call_target = field.bytes;
      break;
    case 30:
      instruction.dot = read_dot(field.bytes);
      break;
    case 43:
      instruction.backend_config = field.bytes;
      break;
    case 49:
      read_listed_groups(field.bytes, instruction);
      break;
    case 51:
      instruction.highest_precision = is_highest_precision(field.bytes);
      break;
    case 87:
      for_each_of(field.bytes, 1, [&](std::string_view group) { read_listed_groups(group, instruction); });
      for_each_of(field.bytes, 2, [&](std::string_view iota) { read_iota_groups(iota, instruction); });
      break;
    case 92:
      read_iota_groups(field.bytes, instruction);
      break;
    case 93:
      read_mesh_groups(field.bytes, instruction);
      break;
    case 99: {
      const Field id = field_of(field.bytes, 2);
      const bool listed = id.is_number && id.number >= 0 && id.number < std::ssize(payloads_);
      instruction.backend_config = listed ? payloads_[id.number] : field_of(field.bytes, 1).bytes;
      spend(instruction.backend_config.size() / 1024);
      break;
    }
    default:
      break;
  }
}

hlo::Instruction Program::decode(const Body& body, const Entry& entry, int depth) {
  if (depth > hlo::kDeepest) throw protozero::exception();
  spend(entry.message.size());
  hlo::Instruction instruction{.name = std::string(entry.name), .shape = read_shape(entry.shape)};
  for_each_field(entry.message, [&](const Field& field) { decode_field(field, instruction); });
  for (const std::int64_t id : numbers_of(entry.message, 36)) {
    const auto maker = body.by_id.find(static_cast<LocalId>(id));
    if (maker == body.by_id.end()) throw protozero::exception();
    const Entry& made = body.entries[maker->second];
    spend(made.name.size() + made.shape.size());
    instruction.operands.push_back({std::string(made.name), read_shape(made.shape)});
  }
  for (hlo::Dims& group : instruction.replica_groups) {
    for (std::int64_t& id : group) id = id >= 0 && id < std::ssize(devices_) ? devices_[id] : id;
  }
  if (instruction.group_size == 0) instruction.group_size = to_property(std::ssize(devices_)).value_or(0);
  if (instruction.opcode == "fusion" || instruction.opcode == "async-start") {
    for (const std::int64_t id : numbers_of(entry.message, 38)) {
      instruction.called.push_back(decode_computation(id, depth + 1));
    }
  }
  consider(field_of(entry.message, 7).bytes, instruction, depth);
  return instruction;
}

std::shared_ptr<const hlo::Computation> Program::decode_computation(std::int64_t id, int depth) {
  const auto found = bodies_.find(id);
  if (found == bodies_.end()) throw protozero::exception();
  const Body& body = found->second;
  auto computation = std::make_shared<hlo::Computation>();
  for (const Entry& entry : body.entries) computation->instructions.push_back(decode(body, entry, depth));
  if (const auto root = body.by_id.find(body.root); root != body.by_id.end()) {
    computation->root = body.entries[root->second].name;
  }
  return computation;
}

// A fusion stands for its matmul. Many have no line of their own, and then take that of the last part with one.
void Program::consider(std::string_view metadata, const hlo::Instruction& instruction, int depth) {
  if (metadata.empty()) return;
  const bool located = field_of(metadata, 15).number != 0 || !field_of(metadata, 3).bytes.empty();
  const std::string_view name = field_of(metadata, 2).bytes;
  const bool has_primitive = name.find('/') != std::string_view::npos;
  const bool is_math = instruction.opcode == "dot" || instruction.opcode == "convolution";
  const int worth = (located ? 8 : 0) + (has_primitive ? 4 : 0) + (is_math ? 2 : 0) + (depth == 0 ? 1 : 0);
  if (worth >= metadata_.first) metadata_ = {worth, metadata};
}

hlo::Metadata Program::decode_metadata(std::string_view message) const {
  const auto line_of = [](const Field& field) { return to_property(field.number).value_or(0); };
  hlo::Metadata metadata{.op_name = std::string(field_of(message, 2).bytes.substr(0, kLongestPath))};
  std::string_view frame = numbered(stacks_.frames, field_of(message, 15).number);
  for (; !frame.empty() && metadata.stack.size() < kMostFrames;
       frame = numbered(stacks_.frames, field_of(frame, 2).number)) {
    const std::string_view location = numbered(stacks_.locations, field_of(frame, 1).number);
    metadata.stack.push_back({std::string(numbered(stacks_.files, field_of(location, 1).number)),
                              std::string(numbered(stacks_.functions, field_of(location, 2).number)),
                              line_of(field_of(location, 3))});
  }
  std::ranges::reverse(metadata.stack);
  if (const std::string_view file = field_of(message, 3).bytes; metadata.stack.empty() && !file.empty()) {
    metadata.stack.push_back({std::string(file.substr(0, kLongestPath)), "", line_of(field_of(message, 4))});
  }
  return metadata;
}

}  // namespace gpuwhy::jax
