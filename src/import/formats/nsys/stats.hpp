// The reports of nsys stats --format csv.
#pragma once

#include "import/core/format.hpp"

namespace gpuwhy {

extern const Format kNsysTraceFormat;    // cuda_gpu_trace and cuda_kern_exec_trace
extern const Format kNsysSummaryFormat;  // cuda_gpu_kern_sum and its kin
extern const Format kNsysOtherFormat;    // refuses the reports that hold no kernels, and those laid out for a terminal

}  // namespace gpuwhy
