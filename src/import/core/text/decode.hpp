// Text as editors and shells save it, turned into UTF-8 with no byte-order mark.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace gpuwhy {

// Copies up to `size` bytes to `out` and returns how many; 0 means the end.
using ReadBytes = std::function<std::size_t(char* out, std::size_t size)>;

ReadBytes read_from(std::string_view bytes);  // which must outlive the result

// Reads UTF-8, or UTF-16 of either byte order with or without its mark.
ReadBytes decoded(ReadBytes source);

// The same for bytes in memory, such as the start of a file.
std::string decode_text(std::string_view bytes);

}  // namespace gpuwhy
