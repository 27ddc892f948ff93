#pragma once

#include <span>
#include <string>

#include "analysis/job/job.hpp"
#include "analysis/report.hpp"

namespace gpuwhy {

struct EvidenceNotes {
  std::string basis;       // "kernel times and operator shapes"
  std::string learn_more;  // what to record for a fuller answer
};
EvidenceNotes evidence_of(std::span<const Recording> recordings, const Job& job, const Report& report);

// Whether no input has kernels.
bool only_logs(const Report& report);

}  // namespace gpuwhy
