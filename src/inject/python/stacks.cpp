#include "inject/python/stacks.hpp"

#include "model/frameworks/pytorch_in_process.hpp"

namespace gpuwhy::inject {
namespace {

constexpr std::size_t kDeepest = 1000;
constexpr char kOwnedByC = 3;

}  // namespace

void PythonStacks::walk(Address thread, Memory& memory, Trail& trail) const {
  trail.walked_.clear();
  const PythonLayout::Frame& fields = layout_.frame;
  Address at = thread != 0 ? memory.pointer(thread + layout_.thread.frame) : 0;
  if (at != 0 && layout_.thread.in_cframe) at = memory.pointer(at + *layout_.thread.in_cframe);
  for (std::size_t depth = 0; at != 0 && depth < kDeepest; at = memory.pointer(at + fields.caller), ++depth) {
    if (fields.owner && memory.get<char>(at + *fields.owner) == kOwnedByC) continue;
    Trail::Frame frame{.code = memory.pointer(at + fields.code), .locals = at + fields.locals};
    frame.offset = layout_.minor >= 11 ? static_cast<std::int64_t>(memory.pointer(at + fields.instruction) -
                                                                   frame.code - layout_.code.instructions)
                                       : std::int64_t{memory.get<std::int32_t>(at + fields.instruction)} *
                                             (layout_.minor == 10 ? 2 : 1);
    // A frame without locals may end here, and so may its page.
    if (memory.get<std::uint32_t>(frame.code + layout_.code.arguments) > 0) {
      frame.first_local = memory.pointer(frame.locals);
    }
    trail.walked_.push_back(frame);
  }
  if (at != 0 && memory.may_be_stale()) throw Unreadable();  // frames of two moments can form a ring
}

const PythonStacks::Known& PythonStacks::code_at(Memory& memory, Address code) {
  if (memory.pointer(code + kObjectType) != code_type_) throw Unreadable();
  const auto known = codes_.find(code);
  if (known != codes_.end() && known->second.code.identity == PythonCode::identity_of(layout_, memory, code)) {
    return known->second;
  }
  Known fresh{PythonCode(layout_, memory, code), ++serials_};
  fresh.calls_module = pytorch::calls_module(fresh.code.file, fresh.code.function);
  fresh.launches_kernel = pytorch::launches_triton_kernel(fresh.code.file, fresh.code.function);
  return codes_.insert_or_assign(code, std::move(fresh)).first->second;
}

// Null for a local that an inner function shares, which holds a cell or nothing. Another thread's may be any object by
// now, so there only known modules count.
const PythonStacks::Module* PythonStacks::module_at(Memory& memory, Address object) {
  if (object == 0) return nullptr;
  const std::pair key(object, memory.pointer(object + kObjectType));
  if (const auto known = modules_.find(key); known != modules_.end()) return &known->second;
  if (memory.may_be_stale()) return nullptr;
  std::string name = class_name_of(memory, object);
  if (name == "cell") return nullptr;
  const std::uint32_t instance = instances_[name]++;
  return &modules_.emplace(key, Module{std::move(name), instance}).first->second;
}

LabelId PythonStacks::resolve(Memory& memory, Trail& trail) {
  std::vector<Trail::Resolved>& resolved = trail.resolved_;
  auto next = trail.walked_.rbegin();
  std::size_t same = 0;
  for (; next != trail.walked_.rend() && same < resolved.size() && resolved[same].frame == *next; ++next) ++same;
  resolved.resize(same);

  LabelBox& box = label_box();
  for (; next != trail.walked_.rend(); ++next) {
    const Known& known = code_at(memory, next->code);
    const Module* module = known.calls_module ? module_at(memory, next->first_local) : nullptr;
    const LabelId caller = resolved.empty() ? 0 : resolved.back().id;
    const int line = known.code.line_at(next->offset);
    LabelId& id = frames_[{caller, known.serial, line, module}];
    if (id == 0) {
      id = box.add({.caller = caller,
                    .file = box.name(known.code.file),
                    .function = box.name(known.code.function),
                    .module = module != nullptr ? box.name(module->name) : 0,
                    .instance = module != nullptr ? module->instance : 0,
                    .line = static_cast<std::uint32_t>(line)});
    }
    resolved.push_back({*next, id, known.launches_kernel ? known.code.star_arguments : std::nullopt});
  }
  return resolved.empty() ? 0 : resolved.back().id;
}

std::string PythonStacks::describe(Memory& memory, const Trail& trail) const {
  std::string text;
  for (const Trail::Frame& frame : trail.walked_) {
    if (memory.pointer(frame.code + kObjectType) != code_type_) throw Unreadable();
    const PythonCode code(layout_, memory, frame.code);
    text += (text.empty() ? "" : " ") + code.function + ':' + std::to_string(code.line_at(frame.offset));
  }
  return text;
}

std::span<const Address> PythonStacks::kernel_arguments(const Trail& trail) {
  constexpr std::size_t kFurthest = 6;  // frames between that function and the launch
  const std::span frames = std::span(trail.resolved_).last(std::min(kFurthest, trail.resolved_.size()));
  Memory memory(Memory::Access::direct);
  for (const Trail::Resolved& each : frames) {
    if (!each.kernel_arguments) continue;
    const auto tuple = load<Address>(each.frame.locals + *each.kernel_arguments * sizeof(Address));
    if (tuple == 0 || class_name_of(memory, tuple) != "tuple") continue;
    return {reinterpret_cast<const Address*>(tuple + kTupleItems), load<std::size_t>(tuple + kObjectSize)};
  }
  return {};
}

}  // namespace gpuwhy::inject
