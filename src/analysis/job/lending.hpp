// Two views of one job: a timeline without counters, such as a PyTorch trace, takes them from an input that has them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/account/account.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

struct Loan {
  std::size_t borrower = 0;  // into the accounts
  std::size_t lender = 0;
  Attribution counters;           // under the borrower's names and geometries
  std::optional<double> step_ms;  // the lender's, where its tracer slowed the job less
};

struct Loans {
  std::vector<Loan> made;
  Warnings warnings;
};

// Kernels are matched by name, geometry and length, and GPUs by model, by the kernels that they share and by rank.
Loans lend_counters(std::span<const Account> accounts);

}  // namespace gpuwhy
