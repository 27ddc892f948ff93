#pragma once

#include "analysis/findings/plan.hpp"
#include "analysis/job/job.hpp"
#include "analysis/report.hpp"

namespace gpuwhy {

// For the report's main GPU. Of the report it reads the GPUs and the findings.
Plan plan_for(const Job& job, const Report& report);

}  // namespace gpuwhy
