#pragma once

#include <functional>

#include "base/error.hpp"
#include "capture/run/gpu_table.hpp"
#include "capture/workers.hpp"

namespace gpuwhy::run {

// Records NVML's readings and Xid errors for the program's GPUs, from a thread of its own.
class Polling {
 public:
  // `on_no_gpu` is called from that thread if NVML has no GPU to show.
  Polling(record::Writer& writer, GpuTable& gpus, std::function<void(const Error&)> on_no_gpu);

  void start();
  void stop();

 private:
  void poll_until_stopped();

  record::Writer& writer_;
  GpuTable& gpus_;
  std::function<void(const Error&)> on_no_gpu_;
  Workers worker_;
};

}  // namespace gpuwhy::run
