// Labels as ranges of the host, so that the analysis sees a labelled recording as it sees a trace.
#pragma once

#include "import/formats/run/labels/lender.hpp"
#include "import/formats/run/labels/meanings.hpp"

namespace gpuwhy::run_import {

// Positions here count from the first label.
struct HostLabels {
  std::vector<HostRange> ranges;
  std::map<Index, Nanoseconds> unlike;
  std::vector<Index> of_call;  // beside the host's calls
};

// Moves the labels to the end of the host's ranges, unless they are there. Returns the position of the first.
Index attach(HostLabels& labels, HostTimeline& host);

// Makes the ranges for the launches of one thread, or of one replay of a graph, in order.
class LabelWriter {
 public:
  LabelWriter(const Lender& lender, Meanings& meanings, HostLabels& labels)
      : lender_(lender), meanings_(meanings), labels_(labels) {}

  // Returns the innermost range. `time` is that of the call into CUDA.
  Index add(const Lender::Launch& lent, bool same_shapes, Interval time);
  // No later launch is part of an operator that is open now.
  void close() { open_.clear(); }

 private:
  struct Meaning {
    std::vector<std::uint32_t> operators;
    Index site = kNone;
  };

  Index append(HostRange range, Index site, Interval time);

  const Lender& lender_;
  Meanings& meanings_;
  HostLabels& labels_;
  std::unordered_map<const Lender::Launch*, Meaning> known_;
  std::vector<Index> open_;  // from the outermost
};

}  // namespace gpuwhy::run_import
