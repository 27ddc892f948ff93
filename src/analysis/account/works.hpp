// What ran in the window, summed by kind: each operator with given inputs, and each kernel that has no such operator.
#pragma once

#include <optional>
#include <vector>

#include "analysis/cost/cost.hpp"
#include "analysis/kernels/occupancy.hpp"
#include "analysis/timeline/ledger.hpp"
#include "analysis/timeline/sweep.hpp"

namespace gpuwhy {

// The calls of one kernel with one geometry, within one kind of work.
struct Part {
  NameId name = 0;
  Index geometry = kNone;
  double calls = 0;        // a call that the window cuts counts in proportion
  double time_ns = 0;      // 0 if the input has no times
  double own_ns = 0;       // that time less what it shared with, or hid behind, other events
  double moved_bytes = 0;  // by a copy, a memset or a collective
  bool pageable = false;
  std::optional<Occupancy> occupancy;
  std::optional<KernelCounters> counters;
  double switched_out = 0;  // the share of its time in which another process held the GPU

  // Measured, or else estimated from geometry.
  std::optional<double> sm_active() const;
};

// The part of a work that one site launched.
struct SiteShare {
  Index site = kNone;  // into Recording::sites
  double time_ns = 0;
  double calls = 0;
};

struct Work {
  NameId op = 0;        // 0 if no operator is known
  Index range = kNone;  // the host range of one of its calls
  Lane lane = Lane::compute;
  double calls = 0;
  std::vector<Part> parts;       // the main kernel first
  KernelClass kernel;            // of the main kernel
  std::vector<SiteShare> sites;  // most time first; a launch with no known site is in none

  OpCost cost;              // of one call
  bool scaled = false;      // from a labelled call with other shapes, by their times
  bool impossible = false;  // its recorded shapes implied work that no GPU does in its time, so its cost is unknown
  bool corrected = false;   // counters showed far fewer FLOPs than its shapes imply, and theirs are taken
  Category category = Category::unknown;
  std::optional<Precision> pipe;  // where its matrix math runs
  Evidence evidence = Evidence::none;
  Ledger ledger;

  double time_ns() const;
  double own_ns() const;
  std::optional<double> flops() const { return cost.flops ? std::optional(*cost.flops * calls) : std::nullopt; }
  std::optional<double> bytes() const { return cost.bytes ? std::optional(*cost.bytes * calls) : std::nullopt; }
  bool has_shapes() const { return !cost.shapes.empty(); }
};

// One call of a kind of work in the compute lane.
struct Call {
  Index work = kNone;
  Nanoseconds start = 0;
  double own_ns = 0;
};

struct WorkTable {
  std::vector<Work> works;
  std::vector<Call> sequence;  // in the order in which the GPU began them
  std::vector<Index> work_of;  // by position in the timeline; kNone outside the window
};

// Groups the events and attaches what shapes and geometry say of their cost.
WorkTable gather_works(const Timeline& timeline, const Window& window, const Sweep& sweep);
// The same for an input that has only sums per kernel.
WorkTable gather_totals(const Timeline& timeline);

}  // namespace gpuwhy
