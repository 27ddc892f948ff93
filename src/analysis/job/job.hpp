// A job is all the GPUs in the inputs, each with one account however many inputs show it.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/job/cycles.hpp"
#include "analysis/job/ranks.hpp"

namespace gpuwhy {

struct Job {
  JoinedCycles recordings;
  std::vector<Account> gpus;                       // in the order of their ranks, where they have any
  std::map<const Recording*, std::size_t> inputs;  // for `input_of`
  Ranks ranks;
  Warnings warnings;  // of inputs that do not add up to one whole job

  // Ranks move in step, so a fix that only one of them needs would not speed up the job, unless it is the straggler.
  bool speaks_for_job(std::size_t gpu) const { return ranks.typical.value_or(gpu) == gpu; }
  // The position among the inputs of the file that an account is of, or of its first.
  std::size_t input_of(const Account& account) const;
};

// The recordings must outlive the result.
Job job_of(std::span<const Recording> recordings, const AccountOptions& options);

}  // namespace gpuwhy
