#pragma once

#include <atomic>

#include "inject/python/interpreter.hpp"
#include "inject/python/sampler.hpp"
#include "inject/pytorch/operators.hpp"

namespace gpuwhy::inject {

// Everything that is known of a Python program from the inside. Each part stays off until its check has passed, and
// one that fails is noted in the label box.
class PythonAgent {
 public:
  // `on_ready` is called, from any thread, when PyTorch can be observed.
  PythonAgent(Interpreter interpreter, std::function<void()> on_ready);

  // PyTorch may be imported after CUDA has started.
  void look_for_pytorch();
  // Call from a thread that blocks signals.
  void set_sampling(bool on);
  void abandon();

  // Hold the label box's mutex for the rest.
  TorchOperators* pytorch() { return pytorch_ready_ ? &*pytorch_ : nullptr; }
  // `kernel` is the one that is being launched, or null.
  record::Origin origin_here(const char* kernel);

 private:
  void check_stacks();
  LabelId frame_here();

  Interpreter interpreter_;
  std::function<void()> on_ready_;
  std::optional<PythonStacks> stacks_;
  std::optional<StackSampler> sampler_;
  std::optional<TorchOperators> pytorch_;
  std::atomic<bool> busy_ = false;  // with a task, or done with all of them
  std::atomic<bool> stacks_ready_ = false, pytorch_ready_ = false;
};

}  // namespace gpuwhy::inject
