// GitHub-flavoured Markdown, built from plain text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/warning.hpp"
#include "present/text_table.hpp"

namespace gpuwhy {

// Text that shows as it is in the middle of a line or in a table cell: no markup, link, mention or formula.
std::string markdown_text(std::string_view text);

// Each block starts with a blank line, and is empty if it has no rows.
std::string markdown_table(const TextTable& table);
std::string markdown_warnings(const Warnings& warnings);

}  // namespace gpuwhy
