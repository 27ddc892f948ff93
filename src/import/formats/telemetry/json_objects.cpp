#include "import/formats/telemetry/json_objects.hpp"

#include <cctype>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy::telemetry {
namespace {

constexpr std::size_t kBlock = std::size_t{64} << 10;
constexpr std::size_t kLongestLineAbove = 100;

bool is_blank(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

}  // namespace

// After a character, `--at_` puts it back.
std::optional<char> JsonObjects::get() {
  if (at_ == block_.size()) {
    if (object_.size() > kLargest) {
      throw Error(fmt::format("{} holds a JSON object of over {} MiB", name_, kLargest >> 20),
                  "ask for a shorter range or a longer step");
    }
    block_.resize(kBlock);
    block_.resize(read_(block_.data(), kBlock));
    at_ = 0;
    if (block_.empty()) return std::nullopt;
  }
  return block_[at_++];
}

const std::string* JsonObjects::next() {
  while (seek_object()) {
    if (take_object()) return &object_;
    ++unfinished_;
  }
  return nullptr;
}

// Stops at the quote that follows an opening brace.
bool JsonObjects::seek_object() {
  object_.clear();
  line_above_.clear();
  std::string line;
  bool after_brace = false;
  while (const std::optional<char> c = get()) {
    if (after_brace && *c == '"') {
      --at_;
      return true;
    }
    if (!is_blank(*c)) after_brace = *c == '{';
    if (*c != '\n' && line.size() < kLongestLineAbove) line += *c;
    if (*c != '\n') continue;
    if (trim(line).size() > 2) line_above_ = trim(line);
    line.clear();
  }
  return false;
}

bool JsonObjects::take_object() {
  object_ = "{";
  for (std::int64_t depth = 1; depth > 0;) {
    const std::optional<char> c = get();
    if (!c) return false;
    if (is_blank(*c)) continue;
    if (*c == '{' && !contains(":[,", {&object_.back(), 1})) {  // the writer was stopped, and started again
      --at_;
      return false;
    }
    if (*c == 'N' || *c == 'I') {
      take_word(*c);
      continue;
    }
    object_ += *c;
    if (*c == '"' && !take_string()) return false;
    depth += static_cast<int>(*c == '{') - static_cast<int>(*c == '}');
  }
  return true;
}

bool JsonObjects::take_string() {
  bool escaped = false;
  for (std::optional<char> c; (c = get()) && *c != '\n';) {
    object_ += *c;
    if (*c == '"' && !escaped) return true;
    escaped = *c == '\\' && !escaped;
  }
  return false;
}

void JsonObjects::take_word(char first) {
  std::string word(1, first);
  std::optional<char> c;
  while ((c = get()) && std::isalpha(static_cast<unsigned char>(*c)) != 0 && word.size() < 10) word += *c;
  if (c) --at_;
  if (object_.back() == '-') object_.pop_back();
  object_ += word == "NaN" || word == "Infinity" ? "null" : word;
}

}  // namespace gpuwhy::telemetry
