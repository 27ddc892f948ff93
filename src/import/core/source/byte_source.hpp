// Streams of bytes that are read once, front to back, so that a pipe serves as well as a file.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/warning.hpp"

namespace gpuwhy {

// Copies up to `size` bytes to `out` and returns how many; 0 means the end.
using ReadBytes = std::function<std::size_t(char* out, std::size_t size)>;

ReadBytes read_from(std::string_view bytes);  // which must outlive the result

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Up to `size` bytes; 0 only at the end. Throws Error if the system fails. Damage ends the stream with a warning.
  virtual std::size_t read_some(char* into, std::size_t size) = 0;

  // Fewer than `size` bytes only at the end.
  std::size_t read(char* into, std::size_t size);
};

// A source whose next bytes can be looked at before they are taken.
class Lookahead final : public ByteSource {
 public:
  explicit Lookahead(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

  // At least `size` bytes, unless the stream ends first. Valid until the next peek.
  std::string_view peek(std::size_t size);
  void skip(std::size_t size) { taken_ += size; }  // of those just peeked at
  std::size_t read_some(char* into, std::size_t size) override;

 private:
  std::unique_ptr<ByteSource> source_;
  std::string buffer_;
  std::size_t taken_ = 0;
  bool ended_ = false;
};

// A file or a pipe; "-" is standard input. `on_read` gets the size of each read. Throws Error.
std::unique_ptr<ByteSource> open_file(const std::string& path, std::function<void(std::size_t)> on_read);

// The bytes must outlive the source.
std::unique_ptr<ByteSource> open_memory(std::string_view bytes);

// As UTF-8, from the encoding that iconv knows by that name. A last character that is cut off is dropped. Throws Error.
std::unique_ptr<ByteSource> convert_text(std::unique_ptr<Lookahead> text, const std::string& name,
                                         const char* encoding);

bool is_gzip(std::string_view head);
bool is_zstd(std::string_view head);

// Each unpacks every member or frame. A cut or corrupt stream gives what it holds, and adds to `warnings`.
std::unique_ptr<ByteSource> unpack_gzip(std::unique_ptr<Lookahead> packed, Warnings& warnings);
std::unique_ptr<ByteSource> unpack_zstd(std::unique_ptr<Lookahead> packed, Warnings& warnings);

}  // namespace gpuwhy
