#pragma once

#include <vector>

#include "analysis/account/account.hpp"

namespace gpuwhy {

// Of a matmul that math binds, over 16 bits. The peak doubles, but activations must be scaled and cast first.
inline constexpr double kFp8Speedup = 1.5;

// The works of an engine that are matmuls, are bound by math, and run mostly in steps that read prompts.
std::vector<Index> prefill_matmuls(const Account& account);

// The largest share of its peak that any of them with a fair part of their time reaches. The others might too.
double best_roof_share(const Account& account, const std::vector<Index>& matmuls);

}  // namespace gpuwhy
