// The FLOPs of matmuls, convolutions and attention, as instructions or as calls of a library.
#pragma once

#include <optional>
#include <span>

#include "import/core/hlo/hlo.hpp"

namespace gpuwhy::hlo {

// All but the bytes; nothing for any other instruction. It has no FLOPs where the shapes do not fit, or do not tell.
std::optional<StatedWork> math_of(const Instruction& instruction, std::span<const Shape* const> operands);

}  // namespace gpuwhy::hlo
