#pragma once

#include "capture/run/gpu_table.hpp"
#include "capture/workers.hpp"

namespace gpuwhy::run {

// A worker's job: records NVML's readings and Xid errors for the program's GPUs. Calls `notify` if NVML shows no GPU.
void poll_gpus(Workers::Link& link, record::Writer& writer, GpuTable& gpus,
               const std::function<void(const std::string&)>& notify);

}  // namespace gpuwhy::run
