#include "import/core/source/byte_source.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <utility>

#include "base/descriptor.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"

namespace gpuwhy {

ReadBytes read_from(std::string_view bytes) {
  return [bytes](char* out, std::size_t size) mutable {
    const std::size_t count = bytes.copy(out, size);
    bytes.remove_prefix(count);
    return count;
  };
}

std::size_t read_fully(const ReadBytes& source, char* into, std::size_t size) {
  std::size_t total = 0;
  while (total < size) {
    const std::size_t got = source(into + total, size - total);
    if (got == 0) break;
    total += got;
  }
  return total;
}

std::string_view Lookahead::peek(std::size_t size) {
  if (buffer_.size() - taken_ < size && !ended_) {
    buffer_.erase(0, std::exchange(taken_, 0));
    const std::size_t held = buffer_.size();
    buffer_.resize(size);
    buffer_.resize(held + read_fully(source_, buffer_.data() + held, size - held));
    ended_ = buffer_.size() < size;
  }
  return std::string_view(buffer_).substr(taken_);
}

std::size_t Lookahead::operator()(char* into, std::size_t size) {
  if (taken_ == buffer_.size()) return ended_ ? 0 : source_(into, size);
  const std::size_t got = buffer_.copy(into, size, taken_);
  taken_ += got;
  return got;
}

ReadBytes open_file(const std::string& path, std::function<void(std::size_t)> on_read) {
  const auto failure = [path] {
    const std::string reason = std::strerror(errno);
    return Error("cannot read " + path + ": " + reason, "check the path and its permissions");
  };
  Descriptor opened(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened) throw failure();
  const auto file = std::make_shared<Descriptor>(std::move(opened));  // a ReadBytes must be copyable
  return [file, failure, on_read = std::move(on_read)](char* into, std::size_t size) {
    ssize_t got = 0;
    while ((got = read(file->get(), into, size)) < 0) {
      if (errno != EINTR) throw failure();
    }
    if (on_read) on_read(static_cast<std::size_t>(got));
    return static_cast<std::size_t>(got);
  };
}

ReadBytes convert_text(Lookahead source, const std::string& name, const char* encoding) {
  const auto converter = std::make_shared<Converter>(name, encoding);
  return [source = std::move(source), converter, text = std::string()](char* into, std::size_t size) mutable {
    if (text.empty()) {
      std::string_view bytes = source.peek(16384);
      const std::size_t offered = bytes.size();
      text = converter->take(bytes);
      source.skip(offered - bytes.size());
    }
    const std::size_t got = text.copy(into, size);
    text.erase(0, got);
    return got;
  };
}

}  // namespace gpuwhy
