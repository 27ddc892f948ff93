// What `top` prints.
#pragma once

#include <string>
#include <vector>

#include "analysis/load/live_status.hpp"
#include "present/console.hpp"

namespace gpuwhy {

// At most `rows` lines: a row for each GPU, then details from the selected one on, for as many as fit.
std::vector<std::string> top_screen(const NodeStatus& node, const Console& console, std::size_t rows,
                                    std::size_t selected);
// The same with every GPU's details, however long.
std::string top_text(const NodeStatus& node, const Console& console);
// One line.
std::string top_json(const NodeStatus& node, Nanoseconds wall_time);

}  // namespace gpuwhy
