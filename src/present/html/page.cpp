#include "present/html/page.hpp"

#include "analysis/timeline/ledger.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace gpuwhy {
namespace embedded {
std::string_view page_html();
std::string_view page_css();
std::string_view common_js();
}  // namespace embedded

namespace {

std::string html_text(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string(1, c);
  }
  return out;
}

// Replaces what `printable` does in JsonWriter's text, where every \u escape but that of `<` is such a character.
std::string printable_json(std::string_view json) {
  std::string out;
  out.reserve(json.size());
  for (std::size_t at = 0; (at = json.find('\\')) != kNowhere;) {
    const std::string_view escape = json.substr(at, json.substr(at).starts_with("\\u") ? 6 : 2);
    const bool blank = escape == "\\u0009" || escape == "\\u000a" || escape == "\\u000d";
    const bool harmless = escape.size() == 2 || escape == "\\u003c";
    out.append(json.substr(0, at)).append(harmless ? escape : blank ? " " : "\\ufffd");
    json.remove_prefix(at + escape.size());
  }
  return printable(out.append(json));
}

// In JSON a `<` can only be inside a string, where the escape means the same and can open no tag.
std::string without_tags(std::string_view json) {
  std::string out;
  out.reserve(json.size());
  for (const char c : json) c == '<' ? out += "\\u003c" : out += c;
  return out;
}

}  // namespace

std::string render_page(std::string_view title, std::string_view data, std::string_view script) {
  return fmt::format(fmt::runtime(embedded::page_html()), fmt::arg("title", html_text(title)),
                     fmt::arg("mark", kPageMark), fmt::arg("version", version()),
                     fmt::arg("style", embedded::page_css()), fmt::arg("data", without_tags(printable_json(data))),
                     fmt::arg("common", embedded::common_js()), fmt::arg("script", script));
}

void write_line_labels(JsonWriter& json) {
  json.objects("lines", kLines, [&](JsonWriter& json, const Line line) {
    json.field("name", name_of(line));
    json.field("label", label_of(line));
  });
}

}  // namespace gpuwhy
