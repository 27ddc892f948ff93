// Samples the hardware counters of a whole GPU, whoever is using it, from a process that has no CUDA context.
//
//   CounterSampler sampler;
//   const CounterBurst burst = sampler.sample(gpu.info().uuid);  // 40 ms of the GPU's life
//   sampler.release();
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "model/counters.hpp"

namespace gpuwhy {

class CountersUnavailable : public Error {
 public:
  CountersUnavailable(const std::string& cause, std::string remedy, bool busy = false)
      : Error(cause, std::move(remedy), Exit::unavailable), busy_(busy) {}

  bool busy() const { return busy_; }  // someone else has them for now, so a later try may work

 private:
  bool busy_;
};

struct CounterBurst {
  std::vector<CounterSample> samples;  // in order, on the wall clock
  std::uint64_t dropped = 0;           // samples with impossible times
  bool overflowed = false;             // a buffer filled, so the burst ended early or was lost
};

// CUPTI decodes more slowly than the GPU samples, hence bursts. One thread at a time may use a sampler.
class CounterSampler {
 public:
  // Fine enough to tell kernels apart. Above 200 µs, tensor activity and instruction counts are wrong.
  static constexpr Nanoseconds kFineInterval = 50 * kMicrosecond;
  static constexpr std::int64_t kSamplesPerBurst = 800;

  // Initializes CUDA, which the process's forked children then cannot use. Takes the CUPTI in the file `cupti_path`, or
  // else looks for one. Throws CountersUnavailable.
  explicit CounterSampler(const std::string& cupti_path = "");
  ~CounterSampler();
  CounterSampler(const CounterSampler&) = delete;
  CounterSampler& operator=(const CounterSampler&) = delete;

  // Samples one GPU while `wait` passes the given time, or less. The GPU's counters stay ours, and closed to other
  // profilers, until `release` or a burst on another GPU, so memory does not grow with their number.
  // Throws CountersUnavailable.
  CounterBurst sample(const std::string& uuid, Nanoseconds interval = kFineInterval,
                      const std::function<void(Nanoseconds)>& wait = sleep_for);
  void release();

 private:
  static void sleep_for(Nanoseconds time);

  class State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuwhy
