#pragma once

#include <atomic>
#include <functional>
#include <unordered_map>

#include "inject/labels/label_box.hpp"
#include "inject/pytorch/layout.hpp"
#include "inject/pytorch/record_function.hpp"

namespace gpuwhy::inject {

// Follows which of PyTorch's operators each thread is in. There is one per process; it is never destroyed.
class TorchOperators {
 public:
  // `frame_here` gives the calling thread's innermost frame, and is called with the label box's mutex held.
  TorchOperators(const std::string& library, std::function<LabelId()> frame_here);

  // Both run on the agent's thread, around its probe. Nothing is observed unless the second returns true.
  void await_probe();
  bool end_probe();

  // Ranges are marked in the outbox, which costs operators nothing. Hold the label box's mutex for these three.
  void observe(bool ranges, bool operators);
  // Fills in the operator and the forward frame. `objects` are those that the thread is passing to a Triton kernel.
  void describe_here(record::Origin& origin, std::span<const Address> objects, const char* kernel);
  void forget_forward_passes() { forward_.clear(); }

  // Stops without a call into PyTorch: at exit, and in the child of a fork, where its lock may be held for good.
  void abandon() {
    abandoned_ = true;
    wanted_ = false;
  }
  // How many have started since the last call.
  std::uint64_t take_count() { return count_.exchange(0); }

 private:
  struct Thread;
  struct Forward {
    const Thread* thread = nullptr;
    LabelId frame = 0;
  };

  static NoContext on_probe(Address call) noexcept;
  static NoContext on_start(Address call) noexcept;
  static void on_end(Address call, void* context) noexcept;
  void open(Address call);
  Thread& this_threads();
  LabelId forward_frame_of(const Thread& thread) const;
  void set(RecordFunctionApi::Handle& handle, bool on, const Observer& observer) const;

  RecordFunctionApi api_;
  std::function<LabelId()> frame_here_;
  std::optional<TorchLayout> layout_;
  RecordFunctionApi::Handle probe_ = 0, ranges_ = 0, operators_ = 0;
  std::atomic<bool> wanted_ = false, abandoned_ = false;
  std::atomic<std::uint64_t> turn_ = 0, count_ = 0;
  std::unordered_map<std::int64_t, Forward> forward_;  // by sequence number
  LabelId last_frame_ = 0;                             // of a launch outside any backward pass
};

}  // namespace gpuwhy::inject
