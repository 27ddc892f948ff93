// The least traffic of an instruction is what it needs of each operand, once, and what it writes.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/text.hpp"
#include "import/core/hlo/hlo.hpp"
#include "import/core/hlo/math.hpp"
#include "import/core/hlo/shapes.hpp"

namespace gpuwhy::hlo {
namespace {

using Shapes = std::vector<const Shape*>;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// Its kernels are others', or pass over their data more often than its shapes say.
bool is_opaque(const Instruction& instruction) {
  const std::string_view opcode = instruction.opcode;
  if (opcode == "custom-call") return instruction.custom_call_target != "__cudnn$norm";
  return opcode.empty() || opcode.ends_with("-start") || opcode.ends_with("-done") || opcode.starts_with("all-") ||
         opcode.starts_with("collective-") ||
         is_among(opcode, {"while", "conditional", "call", "sort", "topk", "fft", "cholesky", "triangular-solve",
                           "send", "recv", "infeed", "outfeed", "reduce-scatter", "ragged-all-to-all"});
}

// How many of its first operands it updates where they lie. Those of a scatter are followed by indices and updates.
std::size_t updated_operands(const Instruction& instruction) {
  if (instruction.opcode == "scatter")
    return instruction.operands.size() < 3 ? 0 : (instruction.operands.size() - 1) / 2;
  return instruction.opcode == "dynamic-update-slice" && instruction.operands.size() > 1 ? 1 : 0;
}

const Shape& update_of(const Instruction& instruction, const Shapes& operands, std::size_t updated) {
  return *operands[instruction.opcode == "scatter" ? updated_operands(instruction) + 1 + updated : 1];
}

double part_of(double part, double whole) { return whole > 0 ? std::min(part / whole, 1.0) : 1; }

// A library's call returns its scratch space last, as bytes.
double result_bytes(const Shape& result, bool has_scratch) {
  const Shape* last = result.members.size() > 1 ? &result.members.back() : nullptr;
  const bool scratch = has_scratch && last != nullptr && last->dims.size() == 1 && is_among(last->type, {"s8", "u8"});
  return bytes_of(result) - (scratch ? bytes_of(*last) : 0);
}

struct Summary {
  std::map<std::int64_t, double> read;  // the share of each operand, by its number
  double unwritten_bytes = 0;           // of the result, which an update in place leaves as they were
  std::optional<StatedWork> math;
  bool library = false;
  bool opaque = false;
};

void add_math(std::optional<StatedWork>& sum, const std::optional<StatedWork>& more) {
  if (!sum || !more) {
    if (more) sum = more;
    return;
  }
  const std::optional<double> flops =
      sum->flops && more->flops ? std::optional(*sum->flops + *more->flops) : std::nullopt;
  if (more->flops > sum->flops) sum = more;
  sum->flops = flops;
  sum->bmnk.reset();
}

class Summarizer {
 public:
  // `wanted` is the share of the result that is used, and `last` whether that goes straight to memory.
  Summary of(const Instruction& instruction, const Shapes& operands, double wanted, bool last, int depth) {
    if (instruction.opcode == "fusion") {
      if (instruction.called.empty() || depth >= kDeepest) return {.opaque = true};
      Summary summary = of(*instruction.called[0], depth + 1);
      for (auto& [number, share] : summary.read) share *= wanted;
      if (!last) summary.unwritten_bytes = 0;
      return summary;
    }
    Summary summary{.math = math_of(instruction, operands), .library = instruction.opcode == "custom-call"};
    summary.opaque = !summary.math && is_opaque(instruction);
    for (std::int64_t i = 0; i < std::ssize(operands); ++i) summary.read[i] = summary.math ? 1 : wanted;
    if (operands.empty()) return summary;

    if (is_among(instruction.opcode, {"slice", "dynamic-slice", "gather", "broadcast"})) {
      summary.read[0] = part_of(wanted * elements_of(instruction.shape), elements_of(*operands[0]));
    } else if (instruction.opcode == "get-tuple-element") {
      summary.read[0] = part_of(wanted * bytes_of(instruction.shape), bytes_of(*operands[0]));
    }
    for (std::size_t i = 0; last && i < updated_operands(instruction); ++i) {
      const double touched = part_of(elements_of(update_of(instruction, operands, i)), elements_of(*operands[i]));
      summary.read[static_cast<std::int64_t>(i)] = instruction.opcode == "scatter" ? touched : 0;
      summary.unwritten_bytes += (1 - touched) * bytes_of(*operands[i]);
    }
    return summary;
  }

 private:
  struct Use {
    const Shape* shape = nullptr;
    double wanted = 0;
    bool last = false;
  };

  // Walks from the result back to the parameters.
  const Summary& of(const Computation& computation, int depth) {
    if (const auto known = known_.find(&computation); known != known_.end()) return known->second;
    std::unordered_map<std::string_view, Use> uses;
    for (const Instruction& inner : computation.instructions) uses[inner.name].shape = &inner.shape;
    const Instruction* root = root_of(computation);
    if (root != nullptr) uses[root->name] = {&root->shape, 1, true};

    Summary whole{.opaque = root == nullptr};
    for (auto inner = computation.instructions.rbegin(); inner != computation.instructions.rend(); ++inner) {
      const Use use = uses[inner->name];
      if (inner->opcode == "parameter") whole.read[inner->parameter] = use.wanted;
      Shapes operands;
      for (const Operand& operand : inner->operands) {
        const Shape* made = uses[operand.name].shape;
        operands.push_back(made != nullptr ? made : &operand.shape);
      }
      Summary part = of(*inner, operands, use.wanted, use.last, depth);
      const bool passes_on = use.last && is_among(inner->opcode, {"tuple", "bitcast", "reshape"});
      for (std::int64_t i = 0; i < std::ssize(operands); ++i) {
        Use& operand = uses[inner->operands[i].name];
        operand.wanted = std::min(operand.wanted + part.read[i], 1.0);
        operand.last = operand.last || passes_on;
      }
      add_math(whole.math, part.math);
      whole.unwritten_bytes += part.unwritten_bytes;
      whole.library = whole.library || part.library;
      whole.opaque = whole.opaque || part.opaque;
    }
    return known_[&computation] = std::move(whole);
  }

  std::map<const Computation*, Summary> known_;
};

// Sets the bytes and, without math, the shape and precision of the array that takes most of them.
void add_traffic(const Instruction& instruction, Summary& summary, StatedWork& work) {
  double bytes = result_bytes(instruction.shape, summary.library) - summary.unwritten_bytes;
  const Shape* largest = &first_array(instruction.shape);
  double most = std::min(bytes, bytes_of(*largest));
  std::map<std::string_view, double> seen;  // the share read so far, as one array may be several operands
  for (std::int64_t i = 0; i < std::ssize(instruction.operands); ++i) {
    const Operand& operand = instruction.operands[i];
    double unnamed = 0;
    double& before = operand.name.empty() ? unnamed : seen[operand.name];
    const double share = std::min(summary.read[i], 1 - before);
    before += share;
    const double read = share * bytes_of(operand.shape);
    bytes += read;
    if (read <= most) continue;
    most = read;
    largest = &first_array(operand.shape);
  }
  work.bytes = bytes;
  if (summary.math) return;
  work.shapes = dims_text(*largest);
  if (largest->type != "s8" && largest->type != "u8") work.precision = precision_of(*largest);
}

}  // namespace

std::optional<StatedWork> work_of(const Instruction& instruction) {
  // Work on another stream is wrapped once.
  const bool wraps = instruction.opcode.ends_with("-start") && !instruction.called.empty();
  const Instruction* inner = wraps ? root_of(*instruction.called[0]) : nullptr;
  Instruction unwrapped;
  if (inner != nullptr) {
    unwrapped = *inner;
    unwrapped.operands = instruction.operands;
    if (instruction.opcode.starts_with("all-") || inner->operands.size() != instruction.operands.size()) return {};
  }
  const Instruction& own = inner != nullptr ? unwrapped : instruction;

  Shapes operands;
  for (const Operand& operand : own.operands) operands.push_back(&operand.shape);
  Summary summary = Summarizer().of(own, operands, 1, true, 0);
  if (summary.opaque) return std::nullopt;
  StatedWork work = summary.math.value_or(StatedWork{});
  const auto is_amount = [](std::optional<double> amount) { return amount > 0 && amount < 1e24; };
  if (!is_amount(work.flops)) work.flops.reset();
  // Bytes alone would judge math as if it only streamed.
  if (summary.math && !work.flops) return work;
  add_traffic(own, summary, work);
  if (!is_amount(work.bytes)) work.bytes.reset();
  if (!work.flops && !work.bytes) return std::nullopt;

  // Triton's kernels have no name that would tell it.
  const auto is_exact = [](const Instruction& each) { return each.highest_precision; };
  if (summary.math && work.precision == Precision::fp32 && contains(own.backend_config, "__triton") &&
      !own.called.empty() && std::ranges::none_of(own.called[0]->instructions, is_exact)) {
    work.precision = Precision::tf32;
  }
  return work;
}

}  // namespace gpuwhy::hlo
