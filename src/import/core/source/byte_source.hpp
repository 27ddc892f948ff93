// Streams of bytes that are read once, front to back, so that a pipe serves as well as a file.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "model/warning.hpp"

namespace gpuwhy {

// Copies up to `size` bytes to `out` and returns how many; 0 means the end. Throws Error if the system fails. Damage
// ends the stream with a warning.
using ReadBytes = std::function<std::size_t(char* out, std::size_t size)>;

// Fewer than `size` bytes only at the end.
std::size_t read_fully(const ReadBytes& source, char* into, std::size_t size);

// A source whose next bytes can be looked at before they are taken.
class Lookahead {
 public:
  explicit Lookahead(ReadBytes source) : source_(std::move(source)) {}

  // At least `size` bytes, unless the stream ends first. Valid until the next peek.
  std::string_view peek(std::size_t size);
  void skip(std::size_t size) { taken_ += size; }  // of those just peeked at
  std::size_t operator()(char* into, std::size_t size);

 private:
  ReadBytes source_;
  std::string buffer_;
  std::size_t taken_ = 0;
  bool ended_ = false;
};

// A file or a pipe; "-" is standard input. `on_read` gets the size of each read. Throws Error.
ReadBytes open_file(const std::string& path, std::function<void(std::size_t)> on_read);

ReadBytes read_from(std::string_view bytes);  // which must outlive the result

// As UTF-8, from the encoding that iconv knows by that name. A last character that is cut off is dropped. Throws Error.
ReadBytes convert_text(Lookahead source, const std::string& name, const char* encoding);

bool is_gzip(std::string_view head);
bool is_zstd(std::string_view head);

// Each unpacks every member or frame. A cut or corrupt stream gives what it holds, and adds to `warnings`.
ReadBytes unpack_gzip(Lookahead packed, Warnings& warnings);
ReadBytes unpack_zstd(Lookahead packed, Warnings& warnings);

}  // namespace gpuwhy
