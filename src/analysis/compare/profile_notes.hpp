#pragma once

#include "analysis/report.hpp"

namespace gpuwhy {

// Says in the report which measured ceilings its savings assume, and warns of a profile that should not be trusted.
void describe_profiles(Report& report);

}  // namespace gpuwhy
