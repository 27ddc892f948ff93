#pragma once

#include <string>

#include "present/console.hpp"

namespace gpuwhy {

std::string terminal_text(const Document& document, const Console& console);

}  // namespace gpuwhy
