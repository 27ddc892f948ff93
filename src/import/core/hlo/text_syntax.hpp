// The parts of HLO text: lists, strings and shapes.
#pragma once

#include <string_view>

#include "import/core/hlo/hlo.hpp"

namespace gpuwhy::hlo {

// Moves out what comes before the first of `stops` that lies outside brackets, quotes and comments, and that stop.
std::string_view take_item(std::string_view& text, std::string_view stops);
// Without the blanks and comments before it, and the blanks after it.
std::string_view bare_item(std::string_view item);
// What lies in the brackets that it starts with.
std::string_view inside(std::string_view text);
// Without quotes and escapes, if it has quotes.
std::string unquoted(std::string_view text);
// Every whole number in it.
Dims numbers_in(std::string_view text);
// Nothing unless all of the text is one.
std::optional<Shape> parse_shape(std::string_view text, int depth = 0);

}  // namespace gpuwhy::hlo
