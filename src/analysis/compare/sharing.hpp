// What sharing a GPU costs, from the steps of the processes that shared it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/bench.hpp"

namespace gpuwhy {

struct ShareFigures {
  int processes = 0;
  std::vector<double> rates;  // steps a second, of each process
  double total_rate = 0;
  double expected_step_ns = 0;  // if taking turns cost nothing: the time alone, times the number of processes
  double actual_step_ns = 0;
  double loss = 0;                     // of total throughput, against running alone; negative for a gain
  std::optional<double> further_loss;  // against the previous row that was measured
  double fairness = 1;                 // Jain's index: 1 for equal rates, 1/n if one process gets everything
  double median_step_ns = 0;
  double slow_step_ns = 0;  // the 99th percentile

  double overrun() const { return actual_step_ns / expected_step_ns - 1; }
};

// One for each row; empty where the row, or the first, was not measured.
std::vector<std::optional<ShareFigures>> figures_of(const SharedLoad& load);

// By the memory that one takes, and fewer than any number that ran out of it.
std::optional<std::int64_t> copies_that_fit(const SharedLoad& load);

// The fewest processes that come near the best total throughput; 1 unless sharing clearly gains.
std::optional<ShareFigures> best_sharing(const SharedLoad& load);

std::string recommend_sharing(const ShareResult& result);

}  // namespace gpuwhy
