// Walks JSON by the index of its tokens that simdjson's first stage makes. That is about twice as fast here as
// simdjson's On-Demand API, and it checks the brackets of skipped values, where stray quotes could hide whole events.
#pragma once

#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <string_view>

#include "import/formats/pytorch/json_text.hpp"

namespace gpuwhy::pytorch {

// Readable bytes that must follow any text given to simdjson.
inline constexpr std::size_t kPadding = 64;

struct NotJson : std::exception {};

// A member's name, compared in place: the padding after the text makes it safe to read past a short one.
class Key {
 public:
  explicit Key(const char* text) : text_(text) {}

  template <std::size_t Size>
  bool operator==(const char (&name)[Size]) const {
    static_assert(Size <= kPadding);
    return std::memcmp(text_, name, Size - 1) == 0 && text_[Size - 1] == '"';
  }

 private:
  const char* text_;
};

// Anything that moves the cursor throws NotJson where the text is damaged.
class JsonCursor {
 public:
  // `starts` holds the offsets of `count` tokens, and after them the size of the text.
  JsonCursor(const char* text, const std::uint32_t* starts, std::size_t count)
      : text_(text), at_(starts), end_(starts + count) {}

  bool at_end() const { return at_ == end_; }
  const char* position() const { return text_ + *at_; }
  char peek() const { return at_end() ? '\0' : *position(); }
  bool at_container() const { return peek() == '{' || peek() == '['; }

  // A string with its quotes, a number or a word, and any blanks after it.
  std::string_view scalar() {
    const char c = peek();
    if (c == '\0' || c == ',' || c == ':' || c == '{' || c == '}' || c == '[' || c == ']') throw NotJson();
    ++at_;
    return {text_ + at_[-1], at_[0] - at_[-1]};
  }

  // `visit` must move past one value each time.
  template <typename Visit>
  void for_each_element(const Visit& visit) {
    expect('[');
    if (accept(']')) return;
    do visit();
    while (accept(','));
    expect(']');
  }

  template <typename Visit>
  void for_each_member(const Visit& visit) {
    expect('{');
    if (accept('}')) return;
    do {
      const Key key(position() + 1);
      expect('"');
      expect(':');
      visit(key);
    } while (accept(','));
    expect('}');
  }

  // Also throws LimitExceeded.
  void skip_value(std::size_t depth) {
    if (!at_container()) {
      scalar();
    } else if (depth >= kMaxDepth) {
      refuse_depth();
    } else if (peek() == '[') {
      for_each_element([&] { at_container() ? skip_value(depth + 1) : static_cast<void>(scalar()); });
    } else {
      for_each_member([&](Key) { skip_value(depth + 1); });
    }
  }

 private:
  bool accept(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }
  void expect(char c) {
    if (!accept(c)) throw NotJson();
  }

  const char* text_;
  const std::uint32_t* at_;
  const std::uint32_t* end_;
};

class JsonIndexer {
 public:
  JsonIndexer();
  ~JsonIndexer();

  // kPadding readable bytes must follow the text. The cursor is valid until the next call. Throws NotJson.
  JsonCursor index(std::string_view text);
  // The content of a string that has escapes, valid until the next `index`. Throws NotJson.
  std::string_view unescape(std::string_view token);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuwhy::pytorch
