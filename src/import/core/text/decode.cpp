#include "import/core/text/decode.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace gpuwhy {
namespace {

constexpr std::size_t kDecodeBlock = 16384;

void append_utf8(char32_t c, std::string& out) {
  if (c < 0x80) return out.push_back(static_cast<char>(c));
  const int tail = c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  out += static_cast<char>(0xFF80U >> tail | c >> (6 * tail));
  for (int i = tail - 1; i >= 0; --i) out += static_cast<char>(0x80 | (c >> (6 * i) & 0x3F));
}

// Without a mark, UTF-16 shows as ASCII in which every other byte, from `offset` on, is zero.
bool alternates_with_zeros(std::string_view head, std::size_t offset) {
  const std::size_t units = std::min<std::size_t>(head.size() / 2, 16);
  for (std::size_t i = 0; i < units; ++i) {
    if (head[2 * i + offset] != 0 || head[2 * i + 1 - offset] == 0) return false;
  }
  return units >= 4;
}

class Decoder {
 public:
  explicit Decoder(ReadBytes source) : source_(std::move(source)) {}

  std::size_t operator()(char* out, std::size_t size) {
    if (encoding_ == Encoding::unknown) detect();
    while (taken_ == text_.size()) {
      if (encoding_ == Encoding::utf8) return source_(out, size);
      if (!convert() && !fetch()) return 0;
    }
    const std::size_t count = text_.copy(out, size, taken_);
    taken_ += count;
    return count;
  }

 private:
  enum class Encoding : std::uint8_t { unknown, utf8, little_endian, big_endian };

  bool fetch() {
    const std::size_t had = raw_.size();
    raw_.resize(had + kDecodeBlock);
    raw_.resize(had + source_(raw_.data() + had, kDecodeBlock));
    return raw_.size() > had;
  }

  void detect() {
    while (raw_.size() < 32 && fetch()) {
    }
    if (raw_.starts_with("\xFF\xFE") || alternates_with_zeros(raw_, 1)) {
      encoding_ = Encoding::little_endian;
    } else if (raw_.starts_with("\xFE\xFF") || alternates_with_zeros(raw_, 0)) {
      encoding_ = Encoding::big_endian;
    } else {
      encoding_ = Encoding::utf8;
      text_ = std::move(raw_);
      taken_ = text_.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    }
  }

  // Converts the whole units fetched so far; false if they gave no text.
  bool convert() {
    text_.clear();
    taken_ = 0;
    const std::size_t high = encoding_ == Encoding::little_endian ? 1 : 0;
    for (std::size_t i = 0; i + 1 < raw_.size(); i += 2) {
      put(static_cast<unsigned char>(raw_[i + high]) << 8 | static_cast<unsigned char>(raw_[i + 1 - high]));
    }
    raw_.erase(0, raw_.size() / 2 * 2);
    return !text_.empty();
  }

  void put(char32_t unit) {
    const char32_t lead = std::exchange(lead_, 0);
    const bool trails = unit >= 0xDC00 && unit <= 0xDFFF;
    if (lead != 0 && trails) return append_utf8(0x10000 + ((lead - 0xD800) << 10) + (unit - 0xDC00), text_);
    if (lead != 0 || trails) append_utf8(0xFFFD, text_);
    if (unit >= 0xD800 && unit < 0xDC00) {
      lead_ = unit;
    } else if (!trails && unit != 0xFEFF) {
      append_utf8(unit, text_);
    }
  }

  ReadBytes source_;
  Encoding encoding_ = Encoding::unknown;
  std::string raw_;
  std::string text_;
  std::size_t taken_ = 0;
  char32_t lead_ = 0;  // the first half of a surrogate pair
};

}  // namespace

ReadBytes read_from(std::string_view bytes) {
  return [bytes](char* out, std::size_t size) mutable {
    const std::size_t count = bytes.copy(out, size);
    bytes.remove_prefix(count);
    return count;
  };
}

ReadBytes decoded(ReadBytes source) { return Decoder(std::move(source)); }

std::string decode_text(std::string_view bytes) {
  const ReadBytes read = decoded(read_from(bytes));
  std::string text;
  std::string block(kDecodeBlock, '\0');
  while (const std::size_t count = read(block.data(), block.size())) text.append(block, 0, count);
  return text;
}

}  // namespace gpuwhy
