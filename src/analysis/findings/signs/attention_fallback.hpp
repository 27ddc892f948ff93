#pragma once

#include "analysis/account/account.hpp"

namespace gpuwhy {

// Whether scaled_dot_product_attention took its "math" back end for 16-bit inputs. That writes attention out in FP32,
// so its batched matmuls lack tensor cores however the job casts, and the fix is a fused back end.
bool attention_fell_back(const Account& account);

}  // namespace gpuwhy
