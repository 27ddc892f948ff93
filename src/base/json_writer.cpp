#include "base/json_writer.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"

namespace gpuwhy {

void JsonWriter::key(std::string_view name) {
  value(name);
  out_ += layout_ == Layout::indented ? ": " : ":";
  after_key_ = true;
}

void JsonWriter::value(std::nullopt_t) { literal("null"); }

void JsonWriter::value(bool flag) { literal(flag ? "true" : "false"); }

void JsonWriter::value(double number) { literal(std::isfinite(number) ? fmt::format("{}", number) : "null"); }

void JsonWriter::value(std::string_view text) {
  literal("\"");
  while (!text.empty()) {
    const auto [code, bytes] = take_character(text);
    if (steers_terminal(code) || (code == '<' && (text.starts_with('/') || text.starts_with('!')))) {
      out_ += fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    } else {
      if (code == '"' || code == '\\') out_ += '\\';
      out_ += bytes;
    }
  }
  out_ += '"';
}

void JsonWriter::open(char bracket) {
  literal({&bracket, 1});
  ++depth_;
  first_ = true;
}

void JsonWriter::close(char bracket) {
  --depth_;
  if (!first_) new_line();
  out_ += bracket;
  first_ = false;
}

void JsonWriter::new_line() {
  if (layout_ == Layout::indented) out_.append("\n").append(2 * depth_, ' ');
}

void JsonWriter::literal(std::string_view token) {
  if (!after_key_ && depth_ != 0) {
    if (!first_) out_ += ',';
    new_line();
  }
  first_ = after_key_ = false;
  out_ += token;
}

}  // namespace gpuwhy
