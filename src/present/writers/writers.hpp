// A document in each of its forms.
#pragma once

#include <string>
#include <string_view>

#include "base/json_writer.hpp"
#include "present/console.hpp"
#include "present/document.hpp"

namespace gpuwhy {

// GitHub-flavoured Markdown, built from plain text. Its first and last bytes, by which `run` knows that a file is an
// earlier output.
inline constexpr std::string_view kMarkdownStart = "### ";
inline constexpr std::string_view kMarkdownEnd = "\nMade by gpuwhy.\n";

std::string markdown_of(const Document& document);

// Text that shows as it is in the middle of a line or in a table cell: no markup, link, mention or formula.
std::string markdown_text(std::string_view text);

// Each block starts with a blank line, and is empty if it has no rows.
std::string markdown_table(const Table& table);
std::string markdown_warnings(const Warnings& warnings);

std::string terminal_text(const Document& document, const Console& console);
std::string terminal_text(const Section& section, const Console& console);

// The data of a page, which html/web/common/blocks.js draws.
// Each writes its fields into the open object.
void write_document(JsonWriter& json, const Document& document);
void write_table(JsonWriter& json, const Table& table);

}  // namespace gpuwhy
