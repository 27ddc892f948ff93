#include "import/formats/run/labels/meanings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/frameworks/authors.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy::run_import {
namespace {

using record::OperandKind;

constexpr std::size_t kDeepestStack = 1000;

// Spells arguments as a PyTorch trace does. Throws Malformed.
class OperandReader {
 public:
  explicit OperandReader(std::span<const std::int64_t> numbers) : rest_(numbers) {}

  OperatorInputs read() && {
    OperatorInputs inputs;
    while (!rest_.empty()) inputs.push_back(argument());
    return inputs;
  }

 private:
  std::vector<std::int64_t> take(std::int64_t count) {
    if (count < 0 || count > std::ssize(rest_)) throw record::Malformed();
    const std::span<const std::int64_t> taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return {taken.begin(), taken.end()};
  }
  std::int64_t next() { return take(1)[0]; }
  static std::string_view truth(std::int64_t flag) { return flag != 0 ? "True" : "False"; }

  Argument argument() {
    Argument read;
    switch (static_cast<OperandKind>(next())) {
      case OperandKind::other:
        return read;
      case OperandKind::tensor:
        read.type = pytorch::element_type(next());
        read.dims = take(next());
        read.strides = take(std::ssize(read.dims));
        return read.type.empty() ? Argument{} : read;  // an undefined tensor has a size too
      case OperandKind::tensors: {
        const std::int64_t count = next();
        read = {.type = "TensorList", .list_type = std::string(pytorch::element_type(next()))};
        while (std::ssize(read.list_dims) < count) read.list_dims.push_back(take(next()));
        return read;
      }
      case OperandKind::scalar:
        return {.type = "Scalar"};
      case OperandKind::integer:
        return {.type = "Scalar", .value = std::to_string(next())};
      case OperandKind::flag:
        return {.type = "Scalar", .value = std::string(truth(next()))};
      case OperandKind::integers:
        return {.type = "ScalarList", .value = fmt::format("[{}]", fmt::join(take(next()), ", "))};
      case OperandKind::flags: {
        std::vector<std::string> words;
        for (const std::int64_t flag : take(next())) words.emplace_back(truth(flag));
        return {.type = "ScalarList", .value = '[' + join(words, ", ") + ']'};
      }
    }
    throw record::Malformed();
  }

  std::span<const std::int64_t> rest_;
};

}  // namespace

Meanings::Meanings(const LabelTables& tables, const std::set<NameId>& ranges, Recording& recording, SiteTable& sites)
    : tables_(tables), ranges_(ranges), recording_(recording), sites_(sites) {}

bool Meanings::is_range(NameId name) const {
  return ranges_.contains(name) || pytorch::is_optimizer(recording_.names[name]);
}

std::vector<std::uint32_t> Meanings::operators_around(const record::Origin& origin) const {
  std::vector<std::uint32_t> around;
  tables_.for_each_around(origin.op, [&](std::uint32_t op) {
    if (!pytorch::only_dispatches(recording_.names[tables_.operators[op].name])) around.push_back(op);
  });
  std::ranges::reverse(around);
  return around;
}

HostRange Meanings::range_of(std::uint32_t op) {
  const record::OperatorCall& call = tables_.operators[op];
  if (is_range(call.name)) return {.name = call.name, .kind = RangeKind::annotation};
  const auto [entry, fresh] = inputs_.try_emplace(call.inputs, kNone);
  if (fresh && call.inputs != 0) {
    try {
      recording_.inputs.push_back(OperandReader(tables_.inputs[call.inputs]).read());
      entry->second = static_cast<Index>(recording_.inputs.size() - 1);
    } catch (const record::Malformed&) {
      recording_.warnings.add(WarningId::missing_data, "could not read the shapes of some operators");
    }
  }
  return {.name = call.name, .inputs = entry->second};
}

// A backward pass runs on top of the forward stack `base`, without the frames that started it.
Index Meanings::frame_of(std::uint32_t innermost, Index base) {
  const auto [entry, fresh] = frames_.try_emplace({innermost, base}, base);
  if (!fresh) return entry->second;
  const StringPool& names = recording_.names;
  std::vector<const record::StackFrame*> stack;
  for (std::uint32_t at = innermost; at != 0 && stack.size() < kDeepestStack; at = tables_.frames[at].caller) {
    const record::StackFrame& frame = tables_.frames[at];
    if (base != kNone && pytorch::starts_backward(names[frame.file], names[frame.function])) break;
    if (frame.address != 0 && enters_cuda(names[frame.function])) stack.clear();
    stack.push_back(&frame);
  }
  Index& built = entry->second;
  for (auto each = stack.rbegin(); each != stack.rend(); ++each) {
    const record::StackFrame& frame = **each;
    const std::string_view file = names[frame.file], function = names[frame.function];
    const bool is_command = frame.caller == 0 && file == "<string>" && base == kNone;  // python -c
    built = frame.module != 0    ? sites_.module(built, fmt::format("{}_{}", names[frame.module], frame.instance))
            : frame.address != 0 ? sites_.native(built, file, function)
                                 : sites_.python(built, is_command ? "<stdin>" : file, function,
                                                 static_cast<int>(std::min<std::uint32_t>(frame.line, INT32_MAX)));
  }
  return built;
}

Pass Meanings::pass_of(const record::Origin& origin, Index frame) const {
  Pass pass = Pass::unknown;
  for (const std::uint32_t op : operators_around(origin)) {
    const NameId name = tables_.operators[op].name;
    if (pytorch::is_autograd_node(recording_.names[name])) return Pass::backward;
    if (pytorch::is_optimizer(recording_.names[name])) pass = Pass::optimizer;
    if (pass == Pass::unknown && !is_range(name)) pass = Pass::forward;
  }
  // Given a closure, as Lightning does, a step first runs the forward pass.
  for (; pass == Pass::optimizer && frame != kNone; frame = recording_.frames[frame].caller) {
    const Frame& outer = recording_.frames[frame];
    if (outer.module != 0 || recording_.names[outer.function] == "closure") return Pass::forward;
  }
  return pass;
}

Index Meanings::site_of(const record::Origin& origin, NameId kernel) {
  Index frame = frame_of(origin.frame, frame_of(origin.forward_frame, kNone));
  // nvcc gives each kernel a host function of its name, which launches it.
  if (frame != kNone && kernel != 0 && tables_.frames[origin.frame].address != 0 &&
      recording_.names[recording_.frames[frame].function] == plain_function(recording_.names[kernel])) {
    frame = recording_.frames[frame].caller;
  }
  return sites_.site(frame, pass_of(origin, frame));
}

}  // namespace gpuwhy::run_import
