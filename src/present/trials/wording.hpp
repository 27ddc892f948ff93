#pragma once

#include "analysis/trials/tryout.hpp"

namespace gpuwhy {

std::string action_label(const Action& action);
std::string actions_label(const std::vector<Action>& actions);
std::string_view quantity_text(Quantity quantity);

}  // namespace gpuwhy
