// The work that Inductor states on the operator of a kernel that it generated.
#pragma once

#include <optional>
#include <string_view>

#include "import/formats/pytorch/event.hpp"

namespace gpuwhy::pytorch {

// Nothing if neither figure is a positive number.
std::optional<StatedWork> parse_stated(const StatedText& text, std::string_view op, const OperatorInputs& inputs);

}  // namespace gpuwhy::pytorch
