// The USE method (utilization, saturation, errors) over all the inputs of a report.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/analyze.hpp"

namespace gpuwhy {

// Fills GpuReport::use and the report's hosts, errors and cost, and adds findings and warnings, unranked.
// Report::gpus must be complete, and the findings from their timelines already there.
void add_use(Report& report, std::span<const Recording> recordings, const AnalysisOptions& options);

// Whether no input has kernels.
bool only_logs(const Report& report);
// The evidence of such a report, and what to record for a fuller one.
std::string log_evidence(const Report& report);
std::string log_learn_more(const Report& report);

}  // namespace gpuwhy
