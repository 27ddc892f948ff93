// The window of a language model, by what its steps work on. docs/serving.md has the rules.
#pragma once

#include <optional>
#include <vector>

#include "analysis/timeline/ledger.hpp"
#include "model/frameworks/engines.hpp"

namespace gpuwhy {

struct Account;
struct Gap;

// The steps of one phase with one number of requests.
struct PhaseRow {
  Phase phase = Phase::decode;
  std::int64_t batch = 0;
  std::int64_t steps = 0;
  std::optional<std::int64_t> tokens;
  Ledger ledger;
  double unevenness = 0;             // the standard deviation of its steps' time for a token, over their mean
  Nanoseconds between_steps_ns = 0;  // of its idle time, that in which the host was in no step

  // Both are unknown unless the work of most of the kernel time is known, and `counted` is that share.
  std::optional<double> flops;
  std::optional<double> bytes;
  double counted = 0;
  std::optional<double> measured_bytes;  // from the samples of the memory's counters that fell in these steps
  std::optional<double> roof_ns;         // the least time that its FLOPs or its bytes need, whichever is longer
  bool memory_binds = false;

  double window_ns() const { return static_cast<double>(ledger.total()); }
  std::optional<double> tokens_per_second() const {
    return tokens > 0 && window_ns() > 0 ? std::optional(1e9 * static_cast<double>(*tokens) / window_ns())
                                         : std::nullopt;
  }
  std::optional<double> roof_share() const {
    return roof_ns && window_ns() > 0 ? std::optional(*roof_ns / window_ns()) : std::nullopt;
  }
};

// By phase, and then by batch. Time that the GPU waited for requests is in none.
std::vector<PhaseRow> phases_of(const Account& account);

// Whether the GPU had no request to work on.
bool is_rest(const Account& account, const Gap& gap);

// For each work, the share of its time that lies in steps of this phase.
std::vector<double> shares_in(const Account& account, Phase phase);

}  // namespace gpuwhy
