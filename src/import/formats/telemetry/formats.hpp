// Monitoring logs. Every reader fills a telemetry::Row from the names in dictionary.cpp and hands it to telemetry::Log.
#pragma once

#include "import/core/format.hpp"

namespace gpuwhy {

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

}  // namespace gpuwhy
