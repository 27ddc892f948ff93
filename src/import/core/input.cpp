#include "import/core/input.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/encoding.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "import/core/source/folder.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMagicBytes = 4;
constexpr std::size_t kBlockBytes = std::size_t{256} << 10;
constexpr int kMostPackingLayers = 2;  // a download sometimes gzips a gzip file

}  // namespace

Input::Input(std::string name, std::string path, ReadBytes source, const ImportOptions& options)
    : name_(std::move(name)), path_(std::move(path)), options_(options), source_(std::move(source)) {
  for (int layer = 0; layer < kMostPackingLayers; ++layer) {
    const std::string_view magic = source_.peek(kMagicBytes);
    if (is_gzip(magic)) {
      add_layer(unpack_gzip(std::move(source_), warnings_));
    } else if (is_zstd(magic)) {
      add_layer(unpack_zstd(std::move(source_), warnings_));
    }
  }
  const ByteOrderMark mark = find_mark(source_.peek(kMagicBytes));
  source_.skip(mark.bytes.size());
  if (mark.encoding != nullptr) add_layer(convert_text(std::move(source_), name_, mark.encoding));
  head_ = source_.peek(kHeadBytes);
}

Input::~Input() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void Input::add_layer(ReadBytes layer) {
  source_ = Lookahead(std::move(layer));
  transformed_ = true;
}

std::vector<std::string> Input::siblings() const {
  return path_.empty() ? std::vector<std::string>{} : files_beside(path_);
}

const std::string& Input::real_path() {
  if (!path_.empty() && !transformed_) return path_;
  if (!temporary_path_.empty()) return temporary_path_;
  const std::string folder = environment("TMPDIR", "/tmp");
  const auto failure = [&] {
    return Error(fmt::format("cannot unpack {} into {}: {}", name_, folder, std::strerror(errno)),
                 "set TMPDIR to a writable folder with free space");
  };
  std::string path = folder + "/gpuwhy-XXXXXX";
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) throw failure();
  temporary_path_ = path;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(fdopen(descriptor, "wb"), std::fclose);
  if (!file) throw failure();
  std::string block(kBlockBytes, '\0');
  while (const std::size_t got = source_(block.data(), block.size())) {
    if (std::fwrite(block.data(), 1, got, file.get()) != got) throw failure();
  }
  if (std::fflush(file.get()) != 0) throw failure();
  return temporary_path_;
}

std::unique_ptr<Input> open_input(const std::string& path, const ImportOptions& options) {
  return std::make_unique<Input>(path, path, open_file(path, nullptr), options);
}

}  // namespace gpuwhy
