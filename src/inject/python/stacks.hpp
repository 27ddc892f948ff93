// Reads Python stacks without the GIL. A thread's frames stand still while it is in PyTorch or CUDA, so it can read its
// own directly. Those of another thread may change or be freed meanwhile, so they are read through the kernel.
#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "inject/labels/label_box.hpp"
#include "inject/python/code.hpp"

namespace gpuwhy::inject {

class PythonStacks {
 public:
  // One thread's stack. The next is mostly the same, and that part is not looked up again.
  class Trail {
    friend PythonStacks;
    struct Frame {
      Address code = 0, first_local = 0, locals = 0;
      std::int64_t offset = 0;
      bool operator==(const Frame&) const = default;
    };
    struct Resolved {
      Frame frame;
      LabelId id = 0;
      std::optional<std::size_t> kernel_arguments;  // among the locals, if it launches a Triton kernel
    };
    std::vector<Frame> walked_;       // from the innermost
    std::vector<Resolved> resolved_;  // from the outermost
  };

  // `code_type` is the address of PyCode_Type.
  PythonStacks(const PythonLayout& layout, Address code_type) : layout_(layout), code_type_(code_type) {}

  // These throw Unreadable, for a stack that changed as it was read. `thread` is a PyThreadState.
  void walk(Address thread, Memory& memory, Trail& trail) const;
  // The innermost frame of what was walked. Hold the label box's mutex.
  LabelId resolve(Memory& memory, Trail& trail);
  // What was walked, as "function:line" from the innermost, with spaces between.
  std::string describe(Memory& memory, const Trail& trail) const;

  // The objects that the calling thread's resolved stack is passing to a Triton kernel; none if it is not.
  static std::span<const Address> kernel_arguments(const Trail& trail);

 private:
  struct Known {
    PythonCode code;
    std::uint32_t serial = 0;
    bool calls_module = false;
    bool launches_kernel = false;
  };
  struct Module {
    std::string name;
    std::uint32_t instance = 0;
  };
  using FrameKey = std::tuple<LabelId, std::uint32_t, int, const Module*>;  // caller, serial, line

  const Known& code_at(Memory& memory, Address code);
  const Module* module_at(Memory& memory, Address object);

  const PythonLayout& layout_;
  Address code_type_;
  std::unordered_map<Address, Known> codes_;
  std::uint32_t serials_ = 0;
  std::map<std::pair<Address, Address>, Module> modules_;  // by object and class
  std::map<std::string, std::uint32_t> instances_;
  std::map<FrameKey, LabelId> frames_;
};

}  // namespace gpuwhy::inject
