// Everything known of one GPU's work: what the rules read and the report is made from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/account/works.hpp"
#include "analysis/counters/attribution.hpp"
#include "analysis/kernels/peaks.hpp"
#include "analysis/timeline/pauses.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

// This GPU spends longer in collectives than a slower rank does, because it waits there for that rank.
struct Wait {
  std::string rank;
  std::string cause;  // what that rank spends the time on
  double ns = 0;
};

struct Account {
  Timeline timeline;
  Peaks peaks;
  Window window;  // without parts for an input that has no timeline
  Sweep sweep;
  std::vector<Pause> pauses;
  Attribution attribution;
  WorkTable work_table;

  Ledger idle;    // the time in which none of its events ran
  Ledger ledger;  // that and every work's
  // Idle time that was taken out as the tracer's own doing; unknown if no true step time was given.
  std::optional<Nanoseconds> overhead_ns;
  std::optional<Wait> wait;
  bool has_peers = false;  // other ranks of the job are in the input
  Warnings warnings;

  bool has_timeline() const { return !window.parts.empty(); }
  double length_ns() const { return static_cast<double>(ledger.total()); }
  const std::vector<Work>& works() const { return work_table.works; }
};

struct AccountOptions {
  PeakOptions peaks;
  std::optional<double> step_ms;
  bool keep_pieces = false;
  bool matmul_only = false;               // for an input that has no timeline
  const Attribution* borrowed = nullptr;  // counters from another input of the same job
};

// The recording must outlive the result.
Account account_of(const Recording& recording, const Gpu& gpu, const AccountOptions& options);

}  // namespace gpuwhy
