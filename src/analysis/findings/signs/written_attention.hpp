#pragma once

#include "analysis/findings/rule.hpp"

namespace gpuwhy {

// A compiler fuses the softmax with its masks and casts, but still stores the scores for the matmuls around it.
enum class Softmaxes : std::uint8_t { eager, eager_or_compiled };

// Claims what a fused kernel would save of each softmax that runs between two matmuls.
std::optional<Proposal> fuse_attention(const Account& account, const Unclaimed& unclaimed, Softmaxes kinds);

}  // namespace gpuwhy
