// Text as editors and shells save it. A byte-order mark alone tells its encoding, and without one it is UTF-8.
#pragma once

#include <iconv.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace gpuwhy {

struct ByteOrderMark {
  std::string_view bytes;
  const char* encoding = nullptr;  // as iconv names it; null for UTF-8, which needs no converting
};

// The mark at the start of the bytes; an empty one if there is none.
ByteOrderMark find_mark(std::string_view bytes);

// Turns the text after a mark into UTF-8, a piece at a time. Its members throw Error, naming the file.
class Converter {
 public:
  Converter(std::string name, const char* encoding);

  // Moves all the whole characters out of `bytes`.
  std::string take(std::string_view& bytes);

 private:
  std::string name_;
  const char* encoding_;
  std::unique_ptr<void, decltype(&iconv_close)> iconv_{nullptr, iconv_close};
};

// A whole small file, as UTF-8 with no mark. Throws Error.
std::string decode_text(const std::string& name, std::string_view bytes);

}  // namespace gpuwhy
