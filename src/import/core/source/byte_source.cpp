#include "import/core/source/byte_source.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "base/encoding.hpp"
#include "base/error.hpp"

namespace gpuwhy {
namespace {

class FileSource final : public ByteSource {
 public:
  FileSource(std::string path, std::function<void(std::size_t)> on_read)
      : path_(std::move(path)),
        on_read_(std::move(on_read)),
        descriptor_(path_ == "-" ? dup(STDIN_FILENO) : open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail();
  }
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;
  ~FileSource() override { close(descriptor_); }

  std::size_t read_some(char* into, std::size_t size) override {
    ssize_t got = 0;
    while ((got = ::read(descriptor_, into, size)) < 0) {
      if (errno != EINTR) fail();
    }
    if (on_read_) on_read_(static_cast<std::size_t>(got));
    return static_cast<std::size_t>(got);
  }

 private:
  [[noreturn]] void fail() const {
    const std::string reason = std::strerror(errno);
    throw Error("cannot read " + path_ + ": " + reason, "check the path and its permissions");
  }

  std::string path_;
  std::function<void(std::size_t)> on_read_;
  int descriptor_;
};

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes) : read_(read_from(bytes)) {}
  std::size_t read_some(char* into, std::size_t size) override { return read_(into, size); }

 private:
  ReadBytes read_;
};

class ConvertedSource final : public ByteSource {
 public:
  ConvertedSource(std::unique_ptr<Lookahead> source, Converter converter)
      : source_(std::move(source)), converter_(std::move(converter)) {}

  std::size_t read_some(char* into, std::size_t size) override {
    if (text_.empty()) {
      std::string_view bytes = source_->peek(16384);
      const std::size_t offered = bytes.size();
      text_ = converter_.take(bytes);
      source_->skip(offered - bytes.size());
    }
    const std::size_t got = text_.copy(into, size);
    text_.erase(0, got);
    return got;
  }

 private:
  std::unique_ptr<Lookahead> source_;
  Converter converter_;
  std::string text_;
};

}  // namespace

ReadBytes read_from(std::string_view bytes) {
  return [bytes](char* out, std::size_t size) mutable {
    const std::size_t count = bytes.copy(out, size);
    bytes.remove_prefix(count);
    return count;
  };
}

std::size_t ByteSource::read(char* into, std::size_t size) {
  std::size_t total = 0;
  while (total < size) {
    const std::size_t got = read_some(into + total, size - total);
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
    buffer_.resize(held + source_->read(buffer_.data() + held, size - held));
    ended_ = buffer_.size() < size;
  }
  return std::string_view(buffer_).substr(taken_);
}

std::size_t Lookahead::read_some(char* into, std::size_t size) {
  if (taken_ == buffer_.size()) return ended_ ? 0 : source_->read_some(into, size);
  const std::size_t got = buffer_.copy(into, size, taken_);
  taken_ += got;
  return got;
}

std::unique_ptr<ByteSource> open_file(const std::string& path, std::function<void(std::size_t)> on_read) {
  return std::make_unique<FileSource>(path, std::move(on_read));
}

std::unique_ptr<ByteSource> open_memory(std::string_view bytes) { return std::make_unique<MemorySource>(bytes); }

std::unique_ptr<ByteSource> convert_text(std::unique_ptr<Lookahead> text, const std::string& name,
                                         const char* encoding) {
  return std::make_unique<ConvertedSource>(std::move(text), Converter(name, encoding));
}

}  // namespace gpuwhy
