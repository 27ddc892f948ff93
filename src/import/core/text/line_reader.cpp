#include "import/core/text/line_reader.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kBlock = std::size_t{128} << 10;

// Returns the size that is left of a line saved from a terminal.
std::size_t remove_colours(char* line, std::size_t size) {
  const std::string_view text(line, size);
  std::size_t kept = 0;
  for (std::size_t at = 0; at < size; ++at) {
    const std::size_t end = text.substr(at).starts_with("\x1b[") ? text.find_first_not_of("0123456789;", at + 2) : size;
    if (end < size && (text[end] == 'm' || text[end] == 'K')) {
      at = end;
    } else {
      line[kept++] = text[at];
    }
  }
  return kept;
}

}  // namespace

LineReader::LineReader(std::string name, ReadBytes source) : name_(std::move(name)), read_(std::move(source)) {}

// Appends a block to the text not yet returned; false at the end.
bool LineReader::fill() {
  if (exhausted_) return false;
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (buffer_.size() < end_ + kBlock) buffer_.resize(end_ + kBlock);
  char* const block = buffer_.data() + end_;
  const std::size_t size = read_fully(read_, block, kBlock);
  exhausted_ = size < kBlock;
  coloured_ = coloured_ || std::memchr(block, '\x1b', size) != nullptr;
  // A crash or a log rotation leaves runs of zeros, and so does PowerShell when it appends UTF-16 to an ASCII file.
  const bool has_zeros = std::memchr(block, 0, size) != nullptr;
  end_ += has_zeros ? static_cast<std::size_t>(std::remove(block, block + size, '\0') - block) : size;
  return size != 0;
}

std::optional<std::string_view> LineReader::next() {
  if (newline_ == 0) {
    const std::string_view head = lookahead();
    newline_ = !contains(head, "\n") && contains(head, "\r") ? '\r' : '\n';
  }
  do {
    const std::string_view text(buffer_.data() + begin_, end_ - begin_);
    const std::size_t length = text.find(newline_);
    if (std::min(length, text.size()) > kMaxLine) {
      throw Error(fmt::format("line {} of {} is longer than {} MiB", line_number_ + 1, name_, kMaxLine >> 20),
                  "check that it is a text log or table, and remove that line");
    }
    if (length != std::string_view::npos) return take(length, 1);
  } while (fill());
  if (begin_ == end_) return std::nullopt;
  unterminated_ = buffer_[end_ - 1] != '\r';
  return take(end_ - begin_, 0);
}

std::string_view LineReader::take(std::size_t length, std::size_t ending) {
  std::string_view line(buffer_.data() + begin_, length);
  if (coloured_) line = line.substr(0, remove_colours(buffer_.data() + begin_, length));
  begin_ += length + ending;
  ++line_number_;
  while (line.ends_with('\r')) line.remove_suffix(1);
  // Files that were joined end to end keep their byte-order marks.
  if (!line.empty() && static_cast<unsigned char>(line[0]) >= 0x80) line.remove_prefix(find_mark(line).bytes.size());
  return line;
}

std::string_view LineReader::lookahead() {
  if (end_ - begin_ < kBlock / 2) fill();
  return {buffer_.data() + begin_, end_ - begin_};
}

}  // namespace gpuwhy
