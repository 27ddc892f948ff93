#include "inject/tracer.hpp"

#include <chrono>
#include <utility>

#include "inject/outbox.hpp"

namespace gpuwhy::inject {
namespace {

constexpr std::size_t kMostLentBytes = std::size_t{64} << 20;
constexpr std::array kCopyKinds{CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2};

Tracer* active = nullptr;  // CUPTI's buffer callbacks carry no pointer of ours

}  // namespace

void CUPTIAPI Tracer::lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  active->buffers_.lend(buffer, size, most_records);
}

void CUPTIAPI Tracer::take_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* buffer, std::size_t /*size*/,
                                  std::size_t used) {
  if (!active->buffers_.is_ours(buffer)) {
    active->taken_ = true;
    return;
  }
  const CuptiApi& cupti = active->cupti_;
  const CUpti_Activity* previous = nullptr;
  for (CUpti_Activity* record = nullptr; used > 0 && cupti.next_record(buffer, used, &record) == CUPTI_SUCCESS;) {
    if (repeats_call(*record, std::exchange(previous, record))) continue;
    // Work that is still queued when a window ends is expected to have no timestamps.
    if (!active->translator_->add(*record) && !active->stopping_) outbox().count_dropped(1);
  }
  if (std::size_t dropped = 0; cupti.dropped_records(context, stream, &dropped) == CUPTI_SUCCESS) {
    outbox().count_dropped(dropped);
  }
  active->buffers_.take_back(buffer);
  active->delivered_ = true;
}

bool Tracer::overfull() const { return buffers_.lent_bytes() > kMostLentBytes; }

void Tracer::check(CUptiResult result) const {
  if (result == CUPTI_SUCCESS) return;
  throw TracingLost("kernels were not traced: " + cupti_.path + " says " + cupti_.describe(result) +
                    "; it must be complete and no newer than the driver");
}

// For a profiler that did not pass through `make_way`. Each kind has a clock of its own, or holds CUPTI's one
// subscription while it works.
bool Tracer::shows_other_profiler() const {
  if (!clock_offset(cupti_)) return true;
  if (subscription_is_ours_) return false;
  CUpti_SubscriberHandle subscriber = nullptr;
  const CUpti_CallbackFunc ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  const CUptiResult result = cupti_.subscribe(&subscriber, ignore, nullptr);
  if (result == CUPTI_SUCCESS) cupti_.unsubscribe(subscriber);
  return result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

void Tracer::yield_to_other_profiler(bool look) {
  if (!taken_ && !(look && shows_other_profiler())) return;
  taken_ = true;
  throw TracingLost(
      "the program started a profiler of its own, such as torch.profiler, and kernels from then on were lost to "
      "gpuwhy; give that profiler's trace to gpuwhy report beside this recording");
}

// Enabling all of an API hooks every call, and disabling it leaves the hooks in, at over a microsecond a launch. So
// only the wanted calls are switched where that works: from CUPTI 12.5, and if they were first enabled while CUDA
// started.
void Tracer::trace_calls(bool on) const {
  if (attached_early_ && cupti_.enable_runtime_call && cupti_.enable_driver_call) {
    for (const auto& [id, name] : translator_->runtime_calls().wanted) cupti_.enable_runtime_call(id, on);
    for (const auto& [id, name] : translator_->driver_calls().wanted) cupti_.enable_driver_call(id, on);
    return;
  }
  for (const CUpti_ActivityKind kind : {CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER}) {
    on ? cupti_.enable(kind) : cupti_.disable(kind);
  }
  if (!on) return;
  for (const CUpti_CallbackId id : translator_->runtime_calls().unwanted) cupti_.enable_runtime_call(id, 0);
  for (const CUpti_CallbackId id : translator_->driver_calls().unwanted) cupti_.enable_driver_call(id, 0);
}

void Tracer::start(bool cuda_is_starting) {
  const std::scoped_lock lock(mutex_);
  attached_early_ = attached_early_ || cuda_is_starting;
  if (!cupti_.next_record || !cupti_.flush || !cupti_.disable) check(CUPTI_ERROR_API_NOT_IMPLEMENTED);
  yield_to_other_profiler(true);
  if (!translator_) translator_.emplace(cupti_);
  active = this;
  stopping_ = false;
  check(cupti_.register_buffers(lend_buffer, take_buffer));
  check(cupti_.enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  on_ = true;
  for (const CUpti_ActivityKind kind : kCopyKinds) cupti_.enable(kind);
  cupti_.enable(CUPTI_ACTIVITY_KIND_MEMSET);
  trace_calls(true);
}

bool Tracer::collect() {
  const std::scoped_lock lock(mutex_);
  yield_to_other_profiler(false);
  cupti_.flush(0);
  // Silence is how a takeover shows. Asking on every call would risk holding the subscription just as it is wanted.
  const bool delivering = delivered_.exchange(false);
  yield_to_other_profiler(std::exchange(was_delivering_, delivering) && !delivering);
  return buffers_.lent_bytes() > 0;
}

void Tracer::stop() {
  const std::scoped_lock lock(mutex_);
  yield_to_other_profiler(true);
  switch_off();
}

void Tracer::make_way() {
  std::unique_lock lock(mutex_, std::defer_lock);
  const bool locked = lock.try_lock_for(std::chrono::seconds(2));
  if (!taken_.exchange(true) && locked) switch_off();
}

// CUPTI takes its hooks out of the driver when the last kind of work is disabled. A thread that is in a launch just
// then never has a kernel recorded again, for any profiler, and its calls are recorded twice. So memsets stay enabled
// until the launching threads are held outside their launches.
void Tracer::switch_off() {
  if (!std::exchange(on_, false)) return;
  stopping_ = true;
  cupti_.flush(0);
  cupti_.disable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  for (const CUpti_ActivityKind kind : kCopyKinds) cupti_.disable(kind);
  buffers_.lend_singly();
  cupti_.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);  // not while threads are held, as it waits for them
  buffers_.hold_threads();
  cupti_.disable(CUPTI_ACTIVITY_KIND_MEMSET);
  trace_calls(false);
  buffers_.let_go();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));  // they each fill one more buffer
  cupti_.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

}  // namespace gpuwhy::inject
