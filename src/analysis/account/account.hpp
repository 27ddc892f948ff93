// An account is everything that is known of one GPU's work: its events, the window of whole steps, the events summed
// into works, and the ledger that shares the window out among them. The rules read it, and the report is made from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/account/works.hpp"
#include "analysis/collectives/pipeline.hpp"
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

// What the other ranks of the job show of this one.
struct Peers {
  std::optional<Wait> wait;
  std::optional<Pipeline> pipeline;
  std::string busiest_stage;
  double expert_wait = 0;  // the mean share of their time that ranks wait for busier experts
};

struct Account {
  Timeline timeline;
  Peaks peaks;
  Window window;  // without parts for an input that has no timeline
  Sweep sweep;
  std::vector<Pause> pauses;
  Attribution attribution;
  WorkTable work_table;
  Traffic traffic;  // filled once all the ranks have accounts

  Ledger idle;    // the time in which none of its events ran
  Ledger ledger;  // that and every work's
  // Idle time that was taken out as the tracer's own doing; unknown if no true step time was given.
  std::optional<Nanoseconds> overhead_ns;
  std::optional<Peers> peers;      // for the rank that speaks for a job
  const Gpu* telemetry = nullptr;  // the view of this GPU that has its readings, if any has
  Warnings warnings;

  bool has_timeline() const { return !window.parts.empty(); }
  double length_ns() const { return static_cast<double>(ledger.total()); }
  const std::vector<Work>& works() const { return work_table.works; }
};

struct AccountOptions {
  PeakOptions peaks;
  std::optional<double> step_ms;
  bool keep_pieces = false;
  bool matmul_only = false;          // for an input that has no timeline
  std::optional<std::string> range;  // the name of the host ranges whose work alone is accounted for
};

// What another input of the same job adds to a timeline without counters.
struct OtherView {
  const Gpu* gpu = nullptr;
  Attribution counters;           // under the timeline's own names and geometries
  std::optional<double> step_ms;  // where its tracer slowed the job less
};

// An account is made in two halves, since the works of the first tell which other view is of the same job. The first
// finds the window and the works, and the second costs them and fills the ledger. The recording must outlive both.
Account open_account(const Recording& recording, const Gpu& gpu, const AccountOptions& options);
Account close_account(Account account, const std::optional<OtherView>& view, const AccountOptions& options);

}  // namespace gpuwhy
