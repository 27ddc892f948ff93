#pragma once

#include <vector>

#include "analysis/job/job.hpp"
#include "analysis/report.hpp"

namespace gpuwhy {

struct Diagnosis {
  std::vector<Finding> findings;  // at most one for each cause, best first
  Warnings warnings;
};

// Runs every rule. Of the report it reads the GPUs and the hosts.
Diagnosis diagnose(const Job& job, const Report& report);

// Runs the kernel rules on one GPU, in their order. No nanosecond is claimed twice.
Diagnosis claim_time(const Account& account, const GpuReport& gpu);

}  // namespace gpuwhy
