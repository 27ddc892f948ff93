// Tokens per second and MFU of a recorded job.
#pragma once

#include <optional>
#include <vector>

#include "analysis/calculators/mfu.hpp"
#include "analysis/job/job.hpp"
#include "analysis/report.hpp"

namespace gpuwhy {

struct ThroughputOptions {
  std::optional<ModelRun> model_run;
  std::optional<double> tokens_per_step;  // of one GPU; without it, what each recording says
};

struct Throughputs {
  std::vector<std::optional<Throughput>> gpus;
  Warnings warnings;  // of whatever keeps a throughput or its MFU from being known
};
Throughputs throughputs_of(const Job& job, const ThroughputOptions& options);

}  // namespace gpuwhy
