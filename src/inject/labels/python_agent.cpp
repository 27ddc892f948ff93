#include "inject/labels/python_agent.hpp"

#include "inject/labels/loaded_files.hpp"
#include "inject/labels/per_thread.hpp"

namespace gpuwhy::inject {

PythonAgent::PythonAgent(Interpreter interpreter, std::function<void()> on_ready)
    : interpreter_(std::move(interpreter)), on_ready_(std::move(on_ready)) {
  const std::string version = interpreter_.version();
  for (const PythonLayout& layout : kPythonLayouts) {
    if (version == "3." + std::to_string(layout.minor)) stacks_.emplace(layout, interpreter_.code_type());
  }
  if (stacks_) {
    check_stacks();
  } else {
    label_box().note("lines were not recorded: gpuwhy reads the stacks of Python 3.9 to 3.13, and this is " + version);
  }
}

void PythonAgent::check_stacks() {
  {
    const std::scoped_lock lock(label_box().mutex());
    sampler_.emplace(*stacks_).watch_this_thread(interpreter_.this_thread());
  }
  const auto read_stack = [this] {
    Memory memory(Memory::Access::checked);
    PythonStacks::Trail trail;
    stacks_->walk(interpreter_.this_thread(), memory, trail);
    return stacks_->describe(memory, trail);
  };
  const auto after = [this](const std::string& failure) {
    stacks_ready_ = failure.empty();
    if (!failure.empty())
      label_box().note("lines were not recorded from Python " + interpreter_.version() + ": " + failure);
    busy_ = false;
    look_for_pytorch();
  };
  busy_ = true;
  interpreter_.start({.task = Interpreter::Task::check_stacks, .read_stack = read_stack, .after = after});
}

void PythonAgent::look_for_pytorch() {
  if (busy_.exchange(true)) return;
  if (!pytorch_) {
    std::unique_lock lock(label_box().mutex());
    const std::optional<LoadedFile> library = file_named("/libtorch_cpu.so");
    lock.unlock();
    busy_ = library.has_value();
    if (!library) return;
    pytorch_.emplace(library->path, [this] { return frame_here(); });
  }
  const auto after = [this](const std::string& failure) {
    const bool learnt = pytorch_->end_probe();
    if (failure == Interpreter::kNotYet) {
      busy_ = false;
    } else if (!learnt) {
      label_box().note(
          "operators and shapes were not recorded: " +
          (failure.empty() ? "this build of PyTorch passes them in a way that gpuwhy does not know" : failure));
    } else {
      pytorch_ready_ = true;
      on_ready_();
    }
  };
  interpreter_.start(
      {.task = Interpreter::Task::show_operands, .before = [this] { pytorch_->await_probe(); }, .after = after});
}

void PythonAgent::set_sampling(bool on) {
  if (stacks_ready_) sampler_->set_running(on);
}

void PythonAgent::abandon() {
  if (pytorch_ready_) pytorch_->abandon();
}

LabelId PythonAgent::frame_here() {
  if (!stacks_ready_ || label_box().is_full()) return 0;
  Memory memory(Memory::Access::direct);
  auto& trail = per_thread<PythonStacks::Trail>();
  stacks_->walk(interpreter_.running() ? interpreter_.this_thread() : 0, memory, trail);
  return stacks_->resolve(memory, trail);
}

record::Origin PythonAgent::origin_here(const char* kernel) {
  record::Origin origin{.frame = frame_here()};
  if (origin.frame != 0) sampler_->watch_this_thread(interpreter_.this_thread());
  if (!pytorch_ready_) return origin;
  const std::span<const Address> objects = origin.frame != 0
                                               ? PythonStacks::kernel_arguments(per_thread<PythonStacks::Trail>())
                                               : std::span<const Address>();
  pytorch_->describe_here(origin, objects, kernel);
  return origin;
}

}  // namespace gpuwhy::inject
