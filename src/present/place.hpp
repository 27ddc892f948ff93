// Places in the program, as people read them.
#pragma once

#include <string>

#include "analysis/where/where.hpp"

namespace gpuwhy {

// "train.py:41", without its folders. A native function, which has no line, is "solver::step in heat". Empty for no
// file.
std::string place_text(std::string_view file, int line, std::string_view function);
inline std::string place_text(const Site& site) { return place_text(site.file, site.line, site.function); }
// "modeling_bert.py:214, from train.py:41"
std::string place_text(const Group& group);

}  // namespace gpuwhy
