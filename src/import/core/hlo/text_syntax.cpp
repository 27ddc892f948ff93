#include "import/core/hlo/text_syntax.hpp"

#include "base/text.hpp"
#include "import/core/text/number.hpp"

namespace gpuwhy::hlo {
namespace {

// Of a string or a comment that starts at `at`, the last character; otherwise `at`.
std::size_t end_of_verbatim(std::string_view text, std::size_t at) {
  if (text.substr(at).starts_with("/*")) return std::min(text.find("*/", at + 2), text.size()) + 1;
  if (text[at] != '"') return at;
  for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
  return at;
}

std::optional<Shape> parse_array(std::string_view text) {
  const std::size_t bracket = text.find('[');
  if (bracket == 0 || bracket == kNowhere || !contains(text, "]")) return std::nullopt;
  Shape shape{std::string(text.substr(0, bracket))};
  for (std::string_view sizes = inside(text.substr(bracket)); !sizes.empty();) {
    std::string_view size = bare_item(take_item(sizes, ","));
    if (size == "?") return Shape{};  // it has no bound
    if (size.starts_with("<=")) size.remove_prefix(2);
    const std::optional<std::int64_t> number = take_integer<std::int64_t>(size);
    if (!number || *number < 0 || !size.empty()) return std::nullopt;
    shape.dims.push_back(*number);
  }
  return shape;
}

}  // namespace

std::string_view take_item(std::string_view& text, std::string_view stops) {
  std::size_t at = 0;
  for (std::size_t depth = 0; at < text.size(); at = end_of_verbatim(text, at) + 1) {
    const char c = text[at];
    if (depth == 0 && stops.find(c) != kNowhere) break;
    if (c == '(' || c == '[' || c == '{') ++depth;
    if ((c == ')' || c == ']' || c == '}') && depth > 0) --depth;
  }
  const std::string_view item = text.substr(0, at);
  text.remove_prefix(std::min(at + 1, text.size()));
  return item;
}

std::string_view bare_item(std::string_view item) {
  for (item = trim(item); item.starts_with("/*"); item = trim(item)) {
    item.remove_prefix(std::min(end_of_verbatim(item, 0) + 1, item.size()));
  }
  return item;
}

std::string_view inside(std::string_view text) {
  if (text.empty()) return text;
  text.remove_prefix(1);
  return take_item(text, ")]}");
}

std::string unquoted(std::string_view text) {
  if (text.size() < 2 || !text.starts_with('"') || !text.ends_with('"')) return std::string(text);
  std::string plain;
  for (text = text.substr(1, text.size() - 2); !text.empty();) {
    if (text.size() == 1 || text[0] != '\\') {
      plain += text[0];
      text.remove_prefix(1);
      continue;
    }
    std::string_view octal = text.substr(1, 3);
    const std::optional<unsigned> byte = octal.size() == 3 ? take_integer<unsigned>(octal, 8) : std::nullopt;
    const bool is_byte = byte && octal.empty();
    plain += is_byte ? static_cast<char>(*byte) : text[1] == 'n' ? '\n' : text[1] == 't' ? '\t' : text[1];
    text.remove_prefix(is_byte ? 4 : 2);
  }
  return plain;
}

Dims numbers_in(std::string_view text) {
  Dims numbers;
  for (auto digit = std::ranges::find_if(text, is_digit); digit != text.end();
       digit = std::ranges::find_if(text, is_digit)) {
    const auto end = std::find_if_not(digit, text.end(), is_digit);
    std::string_view digits(digit, end);
    numbers.push_back(take_integer<std::int64_t>(digits).value_or(-1));
    text = {end, text.end()};
  }
  return numbers;
}

std::optional<Shape> parse_shape(std::string_view text, int depth) {
  if (!text.starts_with('(')) return parse_array(text);
  if (depth >= kDeepest || !text.ends_with(')')) return std::nullopt;
  Shape tuple{"tuple"};
  for (std::string_view members = inside(text); !members.empty();) {
    std::optional<Shape> member = parse_shape(bare_item(take_item(members, ",")), depth + 1);
    if (!member) return std::nullopt;
    tuple.members.push_back(std::move(*member));
  }
  return tuple;
}

}  // namespace gpuwhy::hlo
