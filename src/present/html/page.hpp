// The shell of every page: one file that needs no network. Its sources are under web/.
#pragma once

#include <string>
#include <string_view>

#include "analysis/report.hpp"
#include "base/json_writer.hpp"

namespace gpuwhy {

// In the head of every page. By it gpuwhy knows that a file is a page of its own.
inline constexpr std::string_view kPageMark = R"(<meta name="generator" content="gpuwhy)";

// `data` is a JSON document, which `script` reads with `pageData()` and draws with the helpers in web/common.
std::string render_page(std::string_view title, std::string_view data, std::string_view script);

// The field "lines", which web/common/ledger.js needs.
void write_line_labels(JsonWriter& json);

// The report as one HTML file. It has a timeline if the report was made with AnalysisOptions::keep_slices.
std::string report_page(const Report& report);

}  // namespace gpuwhy
