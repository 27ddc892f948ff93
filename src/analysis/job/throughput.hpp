// Tokens per second and MFU of a recorded job.
#pragma once

#include <optional>
#include <span>

#include "analysis/calculators/mfu.hpp"
#include "analysis/report.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

struct ThroughputOptions {
  std::optional<ModelRun> model_run;
  std::optional<double> tokens_per_step;  // of one GPU; without it, what each recording says
};

// Fills GpuReport::throughput, and warns of whatever keeps it or its MFU from being known.
void add_throughput(Report& report, std::span<const Recording> recordings, const ThroughputOptions& options);

}  // namespace gpuwhy
