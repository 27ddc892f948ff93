// What `gpuwhy try` prints and writes.
#pragma once

#include <array>

#include "analysis/trials/search.hpp"
#include "present/console.hpp"

namespace gpuwhy {

// `recipe` is the file that was written, if any.
std::string tryout_text(const Tryout& tryout, const std::vector<std::string>& command,
                        const std::optional<std::string>& recipe, const Console& console);

// Lines of progress.
std::string starting_text(const RunOrder& order);
std::string judged_text(const Trial& trial);

// Why it was skipped or not kept; empty where the figures say it all.
std::string reason_text(const Trial& trial);

// The documents that docs/try.md describes.
std::string tryout_json(const Tryout& tryout, const std::vector<std::string>& command);
std::string recipe_json(const Tryout& tryout);
// Every result has these, by which an earlier one is known.
inline constexpr std::array<std::string_view, 4> kTryoutKeys{"schema", "baseline", "best", "trials"};

}  // namespace gpuwhy
