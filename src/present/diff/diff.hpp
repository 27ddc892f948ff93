// The forms in which a diff is shown.
#pragma once

#include <optional>
#include <string>

#include "analysis/compare/diff.hpp"
#include "present/console.hpp"

namespace gpuwhy {

// `limit` is the slowdown that the gate allows, where one was set.
std::string render_diff(const Diff& diff, std::optional<double> limit, const Console& console);
std::string diff_markdown(const Diff& diff, std::optional<double> limit);
std::string diff_json(const Diff& diff, std::optional<double> limit);
std::string diff_page(const Diff& diff, std::optional<double> limit);

}  // namespace gpuwhy
