// A chain of memory-bound kernels passes one tensor through memory again and again. Traces do not identify tensors,
// so a chain is a run of such kernels over the same number of elements.
#pragma once

#include <map>
#include <vector>

#include "analysis/findings/rule.hpp"

namespace gpuwhy {

using Chain = std::vector<Index>;  // of works

// Each distinct chain, with how often it ran.
std::map<Chain, double> find_chains(const Account& account);

// The time of one run of a chain, as it is and as one kernel.
struct Fused {
  double before_ns = 0;
  double after_ns = 0;    // one read and one write
  double at_most_ns = 0;  // every extra operand read as well
};
Fused fuse(const Chain& chain, const Account& account, const Unclaimed& unclaimed);

}  // namespace gpuwhy
