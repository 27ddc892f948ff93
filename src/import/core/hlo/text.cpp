#include "import/core/hlo/text.hpp"

#include <map>
#include <utility>

#include "base/text.hpp"
#include "import/core/hlo/text_syntax.hpp"

namespace gpuwhy::hlo {
namespace {

std::string_view plain_name(std::string_view name) { return name.substr(name.starts_with('%') ? 1 : 0); }

// Calls `use` with each key and value, which `stops` set apart.
void for_each_setting(std::string_view text, std::string_view stops, const auto& use) {
  while (!text.empty()) {
    std::string_view value = bare_item(take_item(text, stops));
    const std::string_view key = take_item(value, "=");
    use(key, value);
  }
}

std::int64_t first_number(std::string_view text, std::int64_t otherwise) {
  const Dims numbers = numbers_in(text);
  return numbers.empty() ? otherwise : numbers[0];
}

int small_number(std::int64_t number) { return number > 0 && number <= INT32_MAX ? static_cast<int>(number) : 0; }

Metadata parse_metadata(std::string_view text) {
  Metadata metadata;
  SourceFrame frame;
  for_each_setting(inside(text), " ", [&](std::string_view key, std::string_view value) {
    if (key == "op_name") metadata.op_name = unquoted(value);
    if (key == "source_file") frame.file = unquoted(value);
    if (key == "source_line") frame.line = small_number(first_number(value, 0));
  });
  if (!frame.file.empty()) metadata.stack.push_back(std::move(frame));
  return metadata;
}

// They are listed, as in {{0,1},{2,3}}, or counted, as in [2,2]<=[4].
void read_replica_groups(std::string_view text, Instruction& instruction) {
  if (text.starts_with('[')) {
    const Dims counts = numbers_in(inside(text));
    if (counts.size() == 2) instruction.group_size = small_number(counts[1]);
  }
  if (!text.starts_with('{')) return;
  std::vector<Dims>& groups = instruction.replica_groups;
  for (std::string_view rest = inside(text); !rest.empty();) groups.push_back(numbers_in(take_item(rest, ",")));
  if (!groups.empty()) instruction.group_size = small_number(std::ssize(groups[0]));
}

void read_attribute(std::string_view key, std::string_view value, Instruction& instruction) {
  if (key == "lhs_contracting_dims") instruction.dot.lhs_contracting = numbers_in(value);
  if (key == "rhs_contracting_dims") instruction.dot.rhs_contracting = numbers_in(value);
  if (key == "lhs_batch_dims") instruction.dot.lhs_batch = numbers_in(value);
  if (key == "rhs_batch_dims") instruction.dot.rhs_batch = numbers_in(value);
  if (key == "dim_labels") instruction.convolution.labels = value;
  if (key == "operand_precision") instruction.highest_precision = contains(value, "highest");
  if (key == "custom_call_target") instruction.custom_call_target = unquoted(value);
  if (key == "backend_config") instruction.backend_config = unquoted(value);
  if (key == "metadata") instruction.metadata = parse_metadata(value);
  if (key == "replica_groups") read_replica_groups(value, instruction);
  if (key != "window") return;
  for_each_setting(inside(value), " ", [&](std::string_view part, std::string_view sizes) {
    if (part == "lhs_dilate") instruction.convolution.lhs_dilation = numbers_in(sizes);
  });
}

std::vector<Operand> parse_operands(std::string_view text) {
  std::vector<Operand> operands;
  while (!text.empty()) {
    std::string_view rest = bare_item(take_item(text, ","));
    const std::string_view first = take_item(rest, " ");
    if (rest.empty()) operands.push_back({std::string(plain_name(first))});
    if (!rest.empty()) operands.push_back({std::string(plain_name(rest)), parse_shape(first).value_or(Shape{})});
  }
  return operands;
}

struct Line {
  Instruction instruction;
  std::string_view calls;
  bool is_root = false;
};

// "ROOT name = shape opcode(operands), key=value, ..."
std::optional<Line> parse_line(std::string_view text) {
  constexpr std::string_view kRoot = "ROOT ", kEquals = "= ";
  text = bare_item(text);
  Line line{.is_root = text.starts_with(kRoot)};
  Instruction& instruction = line.instruction;
  text.remove_prefix(line.is_root ? kRoot.size() : 0);
  instruction.name = plain_name(take_item(text, " "));
  if (!text.starts_with(kEquals)) return std::nullopt;
  text.remove_prefix(kEquals.size());
  std::optional<Shape> shape = parse_shape(take_item(text, " "));
  const std::string_view call = take_item(text, ",");
  const std::size_t bracket = call.find('(');
  if (!shape || bracket == 0 || bracket == kNowhere || !call.ends_with(')')) return std::nullopt;
  instruction.shape = std::move(*shape);
  instruction.opcode = call.substr(0, bracket);
  const std::string_view arguments = inside(call.substr(bracket));
  if (instruction.opcode == "parameter") {
    instruction.parameter = first_number(arguments, 0);
  } else if (instruction.opcode != "constant") {
    instruction.operands = parse_operands(arguments);
  }
  for_each_setting(text, ",", [&](std::string_view key, std::string_view value) {
    if (key == "calls") line.calls = plain_name(value);
    read_attribute(key, value, instruction);
  });
  return line;
}

// An asynchronous instruction is printed as the one that it wraps, with its operands and result as a tuple.
void unwrap_start(Instruction& instruction) {
  if ((instruction.opcode != "fusion-start" && instruction.opcode != "custom-call-start") ||
      instruction.shape.members.size() < 2) {
    return;
  }
  instruction.opcode.erase(instruction.opcode.rfind('-'));
  instruction.shape = Shape(std::move(instruction.shape.members[1]));
}

// Parses each computation when it is first called.
class ComputationTexts {
 public:
  // "name (parameters) -> shape {", a line for each instruction, and "}".
  explicit ComputationTexts(std::string_view text) {
    while (!text.empty()) {
      const std::size_t end = std::min(text.find('\n'), text.size());
      const std::string_view header = trim(text.substr(0, end));
      text.remove_prefix(std::min(end + 1, text.size()));
      if (!header.ends_with('{')) continue;
      const std::size_t size = text.find("\n}");
      if (size == kNowhere) return;
      entries_[plain_name(header.substr(0, header.find(' ')))].body = text.substr(0, size);
      text.remove_prefix(size + 1);
    }
  }

  // Returns how many computations deep the instruction now reaches.
  int link(Line& line, int depth) {
    const auto found = entries_.find(line.calls);
    if (found == entries_.end() || depth >= kDeepest) return 0;
    Entry& entry = found->second;
    if (!std::exchange(entry.tried, true)) parse(found->first, entry, depth + 1);
    if (!entry.computation || depth + entry.height > kDeepest) return 0;
    line.instruction.called.push_back(entry.computation);
    return entry.height;
  }

 private:
  struct Entry {
    std::string_view body;
    std::shared_ptr<const Computation> computation;  // null until it is whole, so none can call itself
    int height = 1;
    bool tried = false;
  };

  void parse(std::string_view name, Entry& entry, int depth) {
    Computation computation{std::string(name)};
    for (std::string_view rest = entry.body; !rest.empty();) {
      const std::string_view text = trim(take_item(rest, "\n"));
      if (text.empty()) continue;
      std::optional<Line> line = parse_line(text);
      if (!line) return;
      entry.height = std::max(entry.height, 1 + link(*line, depth));
      if (line->is_root) computation.root = line->instruction.name;
      computation.instructions.push_back(std::move(line->instruction));
    }
    entry.computation = std::make_shared<const Computation>(std::move(computation));
  }

  std::map<std::string_view, Entry> entries_;
};

// Bounded, since one large shape may be asked for by any number of operands.
void fill_operand_shapes(Instruction& instruction, std::string_view makers) {
  std::map<std::string, std::pair<Shape, std::size_t>> made;  // with the size of its text
  while (!makers.empty()) {
    const std::string_view text = take_item(makers, "\n");
    if (std::optional<Line> line = parse_line(text)) {
      made[line->instruction.name] = {std::move(line->instruction.shape), text.size()};
    }
  }
  std::size_t allowance = std::size_t{1} << 20;
  for (Operand& operand : instruction.operands) {
    const auto maker = made.find(operand.name);
    if (!operand.shape.type.empty() || maker == made.end() || maker->second.second > allowance) continue;
    operand.shape = maker->second.first;
    allowance -= maker->second.second;
  }
  if (instruction.opcode != "fusion" || instruction.called.empty()) return;
  for (const Instruction& inner : instruction.called[0]->instructions) {
    if (inner.opcode != "parameter" || inner.parameter < 0 || inner.parameter >= std::ssize(instruction.operands))
      continue;
    Shape& shape = instruction.operands[inner.parameter].shape;
    if (shape.type.empty()) shape = inner.shape;
  }
}

}  // namespace

std::optional<Instruction> parse_instruction(std::string_view text, std::string_view computations,
                                             std::string_view makers) {
  std::optional<Line> line = parse_line(text);
  if (!line) return std::nullopt;
  ComputationTexts(computations).link(*line, 0);
  unwrap_start(line->instruction);
  fill_operand_shapes(line->instruction, makers);
  return std::move(line->instruction);
}

}  // namespace gpuwhy::hlo
