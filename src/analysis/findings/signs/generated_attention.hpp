// XLA's kernels have no telling names and no shapes, so attention that it runs written out shows only in the counters.
#pragma once

#include <vector>

#include "analysis/account/account.hpp"

namespace gpuwhy {

// Each is a run of calls that all move a matrix of scores, from a matmul as narrow as a head to another.
std::vector<std::vector<const Call*>> generated_attentions(const Account& account);

bool is_as_narrow_as_a_head(const Work& work);

}  // namespace gpuwhy
