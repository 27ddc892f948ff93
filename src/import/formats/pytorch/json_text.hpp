// Finding and mending events in the text of a trace. PyTorch writes names without escaping them, so that text is often
// not JSON, and nothing here assumes that it is.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace gpuwhy::pytorch {

inline constexpr std::size_t kMaxEventBytes = 16'000'000;  // also for all that precedes the first event
inline constexpr std::size_t kMaxDepth = 128;

// The message completes a sentence that starts with the file's name.
struct LimitExceeded : std::runtime_error {
  using std::runtime_error::runtime_error;
};
[[noreturn]] void refuse_depth();
[[noreturn]] void refuse_size();

inline bool is_blank(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// The position of the next character that is not blank, or the size.
std::size_t skip_blanks(std::string_view text, std::size_t from);

// Where the value of the first member called `key` starts, or kNowhere.
std::size_t find_member(std::string_view text, std::string_view key);

// The next "{" that looks like the start of an event, or kNowhere.
std::size_t find_event(std::string_view text, std::size_t from);

// The length of the object or array that starts the text, if its brackets and quotes are in order.
// Throws LimitExceeded.
std::optional<std::size_t> container_length(std::string_view text);

struct Mended {
  std::string json;
  std::size_t length = 0;  // of the text that it came from
};

// The object that starts the text, with stray quotes, backslashes, control characters and invalid UTF-8 in its strings
// escaped or replaced. Nothing if it does not close.
std::optional<Mended> mend_object(std::string_view text);

}  // namespace gpuwhy::pytorch
