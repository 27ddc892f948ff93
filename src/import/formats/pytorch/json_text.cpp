#include "import/formats/pytorch/json_text.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy::pytorch {
namespace {

constexpr std::size_t kMaxKeyBytes = 100;

char at(std::string_view text, std::size_t position) { return position < text.size() ? text[position] : '\0'; }

bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20; }

// The key of a member that starts at `from`, blanks aside.
std::optional<std::string_view> key_at(std::string_view text, std::size_t from) {
  const std::size_t open = skip_blanks(text, from);
  if (at(text, open) != '"') return std::nullopt;
  const std::size_t length = text.substr(open + 1, kMaxKeyBytes).find('"');
  if (length == kNowhere || at(text, skip_blanks(text, open + length + 2)) != ':') return std::nullopt;
  return text.substr(open + 1, length);
}

// The quote that closes a well-formed string, or kNowhere.
std::size_t closing_quote(std::string_view text, std::size_t open) {
  for (std::size_t i = open + 1; i < text.size() && !is_control(text[i]); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == '"') return i;
  }
  return kNowhere;
}

// Whether the text from `from` on is what follows a value in a container that opened with `opener`.
bool follows_value(std::string_view text, std::size_t from, char opener) {
  const std::size_t next = skip_blanks(text, from);
  const char after = at(text, skip_blanks(text, next + 1));
  if (at(text, next) == ',') return opener == '{' ? key_at(text, next + 1).has_value() : after == '"' || after == '[';
  return at(text, next) == (opener == '{' ? '}' : ']') &&
         (after == '\0' || after == ',' || after == '}' || after == ']');
}

// Any quote may be part of a damaged string, so only one that is followed by the right syntax ends it.
std::size_t likely_closing_quote(std::string_view text, std::size_t open, char opener) {
  std::size_t quote = open;
  while ((quote = text.find('"', quote + 1)) != kNowhere && !follows_value(text, quote + 1, opener)) {
  }
  return quote;
}

bool is_escape(std::string_view text) {
  if (at(text, 1) != 'u') return contains("\"\\/bfnrt", text.substr(1, 1)) && text.size() > 1;
  const std::string digits = lower(text.substr(2, 4));
  const bool surrogate = digits >= "d800" && digits <= "dfff";
  return digits.size() == 4 && digits.find_first_not_of("0123456789abcdef") == kNowhere && !surrogate;
}

// Of a Windows path, "\temp" would pass for an escape. So one bad escape makes every backslash literal.
bool has_only_valid_escapes(std::string_view content) {
  for (std::size_t i = 0; (i = content.find('\\', i)) != kNowhere; i += 2) {
    if (!is_escape(content.substr(i))) return false;
  }
  return true;
}

void append_string(std::string_view damaged, std::string& json) {
  const std::string content = valid_utf8(damaged);
  const bool escaped = has_only_valid_escapes(content);
  json += '"';
  for (std::size_t i = 0; i < content.size(); ++i) {
    const char c = content[i];
    if (c == '\\' && escaped) {
      json.append(content, i++, 2);
    } else if (is_control(c)) {
      json += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      if (c == '"' || c == '\\') json += '\\';
      json += c;
    }
  }
  json += '"';
}

}  // namespace

void refuse_depth() { throw LimitExceeded(fmt::format("is nested more than {} levels deep", kMaxDepth)); }

void refuse_size() {
  throw LimitExceeded(fmt::format("has an event or a header larger than {}", format_bytes(kMaxEventBytes)));
}

std::size_t skip_blanks(std::string_view text, std::size_t from) {
  while (from < text.size() && is_blank(text[from])) ++from;
  return std::min(from, text.size());
}

std::size_t find_member(std::string_view text, std::string_view key) {
  const std::string quoted = fmt::format("\"{}\"", key);
  for (std::size_t i = 0; (i = text.find(quoted, i)) != kNowhere; i += quoted.size()) {
    const std::size_t colon = skip_blanks(text, i + quoted.size());
    if (at(text, colon) == ':') return skip_blanks(text, colon + 1);
  }
  return kNowhere;
}

std::size_t find_event(std::string_view text, std::size_t from) {
  for (std::size_t i = from; (i = text.find('{', i)) != kNowhere; ++i) {
    const std::optional<std::string_view> key = key_at(text, i + 1);
    if (!key) continue;
    std::size_t before = i;
    while (before > 0 && is_blank(text[before - 1])) --before;
    const bool follows_sibling = before > 0 && (text[before - 1] == ',' || text[before - 1] == '}');
    if (follows_sibling || key == "ph") return i;
  }
  return kNowhere;
}

std::optional<std::size_t> container_length(std::string_view text) {
  std::string openers;
  char previous = '\0';
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (is_blank(c)) continue;
    // Giving up at the first sign of damage keeps a file full of it from taking quadratic time.
    if (previous == '"' && c != ':' && c != ',' && c != '}' && c != ']') break;
    if (c == '"') {
      if ((i = closing_quote(text, i)) == kNowhere) break;
    } else if (c == '{' || c == '[') {
      if (openers.ends_with('{') && previous != ':') break;
      openers += c;
      if (openers.size() > kMaxDepth) refuse_depth();
    } else if (c == '}' || c == ']') {
      if (!openers.ends_with(c == '}' ? '{' : '[')) break;
      openers.pop_back();
    }
    if (openers.empty()) return i + 1;
    previous = c;
  }
  return std::nullopt;
}

std::optional<Mended> mend_object(std::string_view text) {
  if (!text.starts_with('{')) return std::nullopt;
  std::string json;
  std::string openers;
  char previous = '\0';
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (is_blank(c)) continue;
    if (c == '"') {
      const bool is_key = openers.back() == '{' && previous != ':';
      const std::size_t close = is_key ? text.find('"', i + 1) : likely_closing_quote(text, i, openers.back());
      if (close == kNowhere) break;
      append_string(text.substr(i + 1, close - i - 1), json);
      i = close;
    } else if (c == ',' && (previous == ',' || previous == '{')) {
      continue;  // Kineto joins lists of members that may be empty
    } else {
      if (c == '}' && previous == ',') json.pop_back();
      if ((c == '}' || c == ',') && previous == ':') json += "null";  // as for a process group with no description
      json += c;
      if (c == '{' || c == '[') openers += c;
      if (c == '}' || c == ']') openers.pop_back();
      if (openers.empty()) return Mended{std::move(json), i + 1};
    }
    previous = c;
  }
  return std::nullopt;
}

}  // namespace gpuwhy::pytorch
