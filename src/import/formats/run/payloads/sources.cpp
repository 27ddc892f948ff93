#include "import/formats/run/payloads/sources.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "import/core/text/number.hpp"

namespace gpuwhy::run_import {
namespace {

constexpr std::size_t kMostSourceLines = 2000;

// "-- /train.py:11:24[Mlp.&lt;lambda&gt;] mul", where dashes count the depth and the operator's name lacks its start.
struct SourceLine {
  hlo::SourceFrame frame;
  std::string op_ending;
  std::size_t depth = 0;
};

std::string without_entities(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const bool is_entity = text.starts_with("&lt;") || text.starts_with("&gt;");
    plain += !is_entity ? text[0] : text[1] == 'l' ? '<' : '>';
    text.remove_prefix(is_entity ? 4 : 1);
  }
  return plain;
}

std::optional<SourceLine> parse_source_line(std::string_view text) {
  const std::size_t dashes = text.find_first_not_of('-');
  SourceLine line{.depth = dashes != kNowhere && text[dashes] == ' ' ? dashes : 0};
  text.remove_prefix(line.depth > 0 ? line.depth + 1 : 0);
  for (std::size_t colon = text.find(':'); colon != kNowhere; colon = text.find(':', colon + 1)) {
    std::string_view rest = text.substr(colon + 1);
    const std::optional<int> number = take_integer<int>(rest);
    if (number && rest.starts_with(':'))
      rest.remove_prefix(std::min(rest.find_first_not_of("0123456789", 1), rest.size()));
    if (!number || *number < 0 || !(rest.empty() || rest[0] == '[' || rest[0] == ' ')) continue;
    const std::size_t end = rest.starts_with('[') ? std::min(rest.find(']'), rest.size() - 1) + 1 : 0;
    line.frame = {without_entities(text.substr(0, colon)), end > 1 ? without_entities(rest.substr(1, end - 2)) : "",
                  *number};
    line.op_ending = without_entities(trim(rest.substr(end)));
    return line;
  }
  return std::nullopt;
}

std::vector<SourceLine> parse_source_lines(std::string_view text) {
  std::vector<SourceLine> lines;
  for (const std::string_view each : split(text, '\n')) {
    if (lines.size() == kMostSourceLines) break;
    if (std::optional<SourceLine> line = parse_source_line(each)) lines.push_back(std::move(*line));
  }
  return lines;
}

std::span<const hlo::Instruction> parts_of(const hlo::Instruction& instruction) {
  return instruction.called.empty() ? std::span<const hlo::Instruction>() : instruction.called[0]->instructions;
}

std::string_view main_op_name(const hlo::Instruction& instruction) {
  for (const hlo::Instruction& part : parts_of(instruction)) {
    const bool is_math = part.opcode.ends_with("dot") || part.opcode == "convolution";
    if (is_math && !part.metadata.op_name.empty()) return part.metadata.op_name;
  }
  return instruction.metadata.op_name;
}

bool ends_in_levels(std::string_view op_name, std::string_view ending) {
  return op_name.ends_with(ending) &&
         (ending.empty() || op_name.size() == ending.size() || op_name[op_name.size() - ending.size() - 1] == '/');
}

// Each operator has a line of its own, and those of one statement follow one another.
std::size_t main_line(const std::vector<SourceLine>& lines, std::string_view op_name) {
  std::size_t best = 0;
  std::pair<std::size_t, std::size_t> best_score;
  const auto same_statement = [&](std::size_t a, std::size_t b) {
    return lines[a].depth == lines[b].depth && lines[a].frame.line == lines[b].frame.line &&
           lines[a].frame.file == lines[b].frame.file;
  };
  for (std::size_t first = 0, end = 0; first < lines.size(); first = end) {
    while (end < lines.size() && same_statement(first, end)) ++end;
    for (std::size_t i = first; i < end; ++i) {
      const std::string& ending = lines[i].op_ending;
      if (ending.empty() && i + 1 < lines.size() && lines[i + 1].depth > lines[i].depth) continue;  // only a caller
      const bool is_named = !op_name.empty() && ends_in_levels(op_name, ending);
      const std::pair score(is_named ? ending.size() + 1 : 0, end - first);
      if (score <= best_score) continue;
      best = i;
      best_score = score;
    }
  }
  return best;
}

}  // namespace

hlo::Metadata origin_of(const hlo::Instruction& instruction, std::string_view callers, std::string_view sources) {
  hlo::Metadata origin{std::string(main_op_name(instruction))};
  for (SourceLine& line : parse_source_lines(callers)) origin.stack.push_back(std::move(line.frame));
  const std::vector<SourceLine> lines = parse_source_lines(sources);
  if (lines.empty()) {
    if (origin.stack.empty()) origin.stack = instruction.metadata.stack;
    return origin;
  }
  const std::size_t chosen = main_line(lines, origin.op_name), shared = origin.stack.size();
  for (std::size_t i = chosen + 1, depth = kNowhere; i-- > 0;) {
    if (lines[i].depth >= depth) continue;
    depth = lines[i].depth;
    origin.stack.push_back(lines[i].frame);
  }
  std::ranges::reverse(std::span(origin.stack).subspan(shared));
  for (const hlo::Instruction& part : parts_of(instruction)) {
    const std::string& name = part.metadata.op_name;
    if (origin.op_name.empty() && ends_in_levels(name, lines[chosen].op_ending)) origin.op_name = name;
  }
  return origin;
}

}  // namespace gpuwhy::run_import
