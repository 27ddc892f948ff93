// Faster kernels shorten a step only until the host's launches limit it.
#pragma once

#include "analysis/findings/rule.hpp"

namespace gpuwhy {

// Lowers the claims of a fix that keeps every launch to what the host's pace leaves to gain, and says so.
void limit_to_host_pace(const Account& account, Proposal& proposal);

}  // namespace gpuwhy
