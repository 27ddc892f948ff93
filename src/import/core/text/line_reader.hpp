#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "import/core/source/byte_source.hpp"

namespace gpuwhy {

// Streams text a line at a time. Lines end in LF, CRLF or, in a file without LF, CR.
// A terminal's colour codes are left out.
class LineReader {
 public:
  static constexpr std::size_t kMaxLine = std::size_t{4} << 20;

  LineReader(std::string name, ReadBytes source);

  // The next line without its ending, valid until the next call. Throws Error if it is longer than kMaxLine.
  std::optional<std::string_view> next();

  const std::string& name() const { return name_; }
  std::int64_t line_number() const { return line_number_; }
  bool unterminated() const { return unterminated_; }  // the file ended inside the line just returned
  // Some of the text that follows, ending anywhere. Invalidates the line just returned.
  std::string_view lookahead();

 private:
  bool fill();
  std::string_view take(std::size_t length, std::size_t ending);

  std::string name_;
  ReadBytes read_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::int64_t line_number_ = 0;
  char newline_ = 0;
  bool unterminated_ = false;
  bool exhausted_ = false;
  bool coloured_ = false;
};

}  // namespace gpuwhy
