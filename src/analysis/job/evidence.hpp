#pragma once

#include <span>

#include "analysis/account/account.hpp"
#include "analysis/report.hpp"

namespace gpuwhy {

// Sets Report::evidence and Report::learn_more.
void describe_evidence(std::span<const Recording> recordings, std::span<const Account> accounts, Report& report);

// Whether no input has kernels.
bool only_logs(const Report& report);

}  // namespace gpuwhy
