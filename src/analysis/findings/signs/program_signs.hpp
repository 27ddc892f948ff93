#pragma once

#include "analysis/account/account.hpp"
#include "analysis/findings/program.hpp"

namespace gpuwhy {

Program program_of(const Account& account);
bool is_quantized(const Account& account);

// NVIDIA's cards have bfloat16 from Ampere on, as they have TF32.
Dtype half_type_of(const Peaks& peaks);

}  // namespace gpuwhy
