// Every format that gpuwhy reads. Each is defined in a folder under formats/, and has its place in formats.cpp.
#pragma once

#include "import/core/format.hpp"

namespace gpuwhy {

extern const Format kRunRecording;  // gpuwhy's own .gpuwhy files, finished or not
extern const Format kSqliteFormat;
extern const Format kXplaneFormat;
extern const Format kJaxTrace;  // the Chrome JSON of JAX and XProf
extern const Format kPytorchTrace;
extern const Format kPytorchTraceWithLongHeader;  // a JSON object too long to judge by its head
extern const Format kNcuFormat;
extern const Format kNcuTextFormat;      // output of ncu that holds no table, which gets the command that makes one
extern const Format kNsysTraceFormat;    // cuda_gpu_trace and cuda_kern_exec_trace
extern const Format kNsysSummaryFormat;  // cuda_gpu_kern_sum and its kin
extern const Format kNsysOtherFormat;    // refuses reports with no kernels, and those laid out for a terminal
extern const Format kAmdCountersFormat;
extern const Format kAmdMachineFormat;
extern const Format kAmdKernelTraceFormat;  // also reads the copies, HIP calls and markers that lie beside it
extern const Format kAmdOtherTraceFormat;
extern const Format kAmdStatsFormat;
extern const Format kXidLog;
extern const Format kKernelLog;  // starts with no Xid, but may have some later and is worth an answer if not

// Monitoring logs. Every reader fills a telemetry::Row from the names in dictionary.cpp and hands it to telemetry::Log.
extern const Format kDelimitedLog;    // nvidia-smi, amd-smi and rocm-smi CSV, W&B charts, people's own scripts
extern const Format kAlignedLog;      // nvidia-smi dmon, dcgmi dmon, amd-smi monitor, rocm-smi's table
extern const Format kHeaderlessLog;   // needs ImportOptions::columns
extern const Format kNvidiaSmiXml;    // nvidia-smi -q -x
extern const Format kNvidiaSmiBoxes;  // plain nvidia-smi
extern const Format kAmdSmiBoxes;     // plain amd-smi
extern const Format kListing;         // nvidia-smi -q, amd-smi metric
extern const Format kRocmListing;     // rocm-smi --show...
extern const Format kPrometheusText;  // a scrape of dcgm-exporter
extern const Format kJsonLog;         // Prometheus and CloudWatch replies, amd-smi, rocm-smi, W&B events

// The first format that claims the input. If none does, throws the Error that tells what to do with such a file.
const Format& format_of(const Input& input);

}  // namespace gpuwhy
