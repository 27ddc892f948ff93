// Reads HLO as XLA prints it, in its long form or its short one.
#pragma once

#include <string_view>

#include "import/core/hlo/hlo.hpp"

namespace gpuwhy::hlo {

// Nothing if it is malformed or its tuples nest deeper than kDeepest. `computations` holds those that it calls, of
// which any that is malformed, cut off or nested too deeply is left out. The short form gives operands no shapes, so
// they take those of the instructions in `makers`, or else of a fusion's parameters.
std::optional<Instruction> parse_instruction(std::string_view text, std::string_view computations = {},
                                             std::string_view makers = {});

}  // namespace gpuwhy::hlo
