#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <stdexcept>

#include "inject/buffers.hpp"
#include "inject/translator.hpp"

namespace gpuwhy::inject {

// Why this process cannot be traced any further, as a sentence for the report.
struct TracingLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Switches CUPTI's activity tracing on and off. There is one per process; it is never destroyed.
//
// CUPTI stays loaded between windows. cuptiFinalize would take it out, but attaching again after that corrupts the heap
// of a program that uses CUDA graphs, even with CUPTI 13.
//
// CUPTI serves one client at a time, and the program's own profiler comes first: once there is one, every call here
// throws TracingLost and leaves CUPTI alone.
class Tracer {
 public:
  Tracer(const CuptiApi& cupti, bool subscription_is_ours)
      : cupti_(cupti), subscription_is_ours_(subscription_is_ours) {}

  void start(bool cuda_is_starting);
  // Moves finished records to the outbox. True if some work has not finished.
  bool collect();
  // Collects what is left.
  void stop();
  // Hands CUPTI over for good, switched off and with none of our buffers. Any thread may call this one.
  void make_way();
  // CUPTI holds more of our buffers than a guest should take.
  bool overfull() const;

 private:
  static void CUPTIAPI lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records);
  static void CUPTIAPI take_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* buffer, std::size_t size,
                                   std::size_t used);
  bool shows_other_profiler() const;
  void yield_to_other_profiler(bool look);
  void switch_off();
  void check(CUptiResult result) const;
  void trace_calls(bool on) const;

  const CuptiApi& cupti_;
  const bool subscription_is_ours_;
  std::optional<Translator> translator_;
  std::timed_mutex mutex_;
  Buffers buffers_;
  bool on_ = false;
  std::atomic<bool> taken_ = false;
  std::atomic<bool> delivered_ = false;
  bool attached_early_ = false;
  bool was_delivering_ = false;
  std::atomic<bool> stopping_ = false;
};

}  // namespace gpuwhy::inject
