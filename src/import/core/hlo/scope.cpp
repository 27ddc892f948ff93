#include "import/core/hlo/scope.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuwhy::hlo {
namespace {

// Cut at the slashes outside brackets. Instructions that were merged list several names, of which the first counts.
std::vector<std::string_view> levels_of(std::string_view op_name) {
  std::vector<std::string_view> levels;
  op_name = op_name.substr(0, op_name.find(';'));
  std::size_t start = 0;
  std::ptrdiff_t depth = 0;
  for (std::size_t i = 0; i < op_name.size(); ++i) {
    const char c = op_name[i];
    depth += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
    if (c != '/' || depth > 0) continue;
    levels.push_back(op_name.substr(start, i - start));
    start = i + 1;
  }
  levels.push_back(op_name.substr(start));
  return levels;
}

// The name that a person gave, without the transformations around it: "Mlp" for "transpose(jvp(Mlp))". Empty for one
// of JAX's own.
std::string_view own_scope(std::string_view level) {
  constexpr std::string_view kOwn[] = {"while",
                                       "body",
                                       "cond",
                                       "body_pred",
                                       "closed_call",
                                       "checkpoint",
                                       "remat",
                                       "rematted_computation",
                                       "shard_map",
                                       "shmap_body",
                                       "pallas_call",
                                       "custom_jvp_call",
                                       "custom_vjp_call",
                                       "core_call",
                                       "eval_jaxpr",
                                       "scan",
                                       "custom_vjp_call_jaxpr"};
  if (contains(level, "jit(") || contains(level, "pmap(") || contains(level, "->")) return {};
  level = level.substr(level.rfind('(') + 1);
  level = level.substr(0, level.find_first_of(")["));
  const bool is_branch = level.starts_with("branch_") && level.ends_with("_fun");
  return is_branch || std::ranges::find(kOwn, level) != std::end(kOwn) ? "" : level;
}

bool has_dot(const Instruction& fusion) {
  return fusion.opcode == "fusion" && !fusion.called.empty() &&
         std::ranges::count(fusion.called[0]->instructions, "dot", &Instruction::opcode) != 0;
}

}  // namespace

Index site_of(const Metadata& metadata, SiteTable& sites) {
  Index frame = kNone;
  for (const SourceFrame& source : metadata.stack)
    frame = sites.python(frame, source.file, source.function, source.line);
  std::vector<std::string_view> levels = levels_of(metadata.op_name);
  // The last is the primitive, unless it is a transformation with nothing inside.
  if (!levels.back().ends_with(')')) levels.pop_back();
  Pass pass = Pass::unknown;
  for (const std::string_view level : levels) {
    if (contains(level, "transpose(")) pass = Pass::backward;
    if (contains(level, "jvp(") && pass == Pass::unknown) pass = Pass::forward;
    if (const std::string_view scope = own_scope(level); !scope.empty()) frame = sites.module(frame, scope);
  }
  return sites.site(frame, pass);
}

std::string operator_name(const Instruction& instruction) {
  // A collective that sharding added has the name of the operator that needed it.
  StringPool names;
  if (const std::optional<Collective> collective = collective_of(instruction, names)) {
    return std::string(names[collective->name]);
  }
  // Math may have the name of what XLA folded into it, such as a transpose.
  const std::string_view target = instruction.custom_call_target;
  if (target == "__cublas$gemm" || target.starts_with("__cublas$lt$matmul") || has_dot(instruction))
    return "dot_general";
  if (target.starts_with("__cudnn$conv")) return "conv_general_dilated";
  const std::vector<std::string_view> levels = levels_of(instruction.metadata.op_name);
  const std::string_view primitive = levels.back().substr(0, levels.back().find_first_of("[:"));
  // A lone name is that of an argument.
  if (levels.size() > 1 && !primitive.empty() && !contains(primitive, "(")) return std::string(primitive);
  return instruction.custom_call_target.empty() ? instruction.opcode : instruction.custom_call_target;
}

}  // namespace gpuwhy::hlo
