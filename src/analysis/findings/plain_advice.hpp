// The rules word their fixes for PyTorch. These say the same to any other program.
#pragma once

#include <optional>
#include <string_view>

#include "analysis/account/account.hpp"

namespace gpuwhy {

bool uses_pytorch(const Account& account);

// Nothing for a rule whose own words suit any program.
std::optional<std::string_view> plain_advice(std::string_view id);

}  // namespace gpuwhy
