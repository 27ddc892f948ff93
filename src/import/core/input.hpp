#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "import/core/source/byte_source.hpp"
#include "import/import.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

// One file or stream as a format sees it: already unpacked, and if it had a byte-order mark, as UTF-8 without it.
class Input {
 public:
  static constexpr std::size_t kHeadBytes = std::size_t{256} << 10;

  // `path` is empty unless the source is a regular file.
  Input(std::string name, std::string path, ReadBytes source, const ImportOptions& options);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  const std::string& name() const { return name_; }  // for messages
  const ImportOptions& options() const { return options_; }

  // The first kHeadBytes, which reading gives again. Valid for the input's life.
  std::string_view head() const { return head_; }

  ReadBytes reader() { return std::ref(source_); }

  // The paths of the other files in its folder, in order of name. None for a pipe.
  std::vector<std::string> siblings() const;

  // Notes that the reader took in another file too, so that the importer does not report it a second time.
  void absorb(std::string path) { absorbed_.push_back(std::move(path)); }
  const std::vector<std::string>& absorbed() const { return absorbed_; }

  // A regular file with these bytes, for a library that needs one: the input itself, or a private temporary copy
  // that lasts as long as this object. Call it instead of reading.
  const std::string& real_path();

  // What unpacking lost. The importer adds these to the recording.
  const Warnings& warnings() const { return warnings_; }

 private:
  void add_layer(ReadBytes layer);

  std::string name_;
  std::string path_;
  const ImportOptions& options_;
  Warnings warnings_;
  std::vector<std::string> absorbed_;
  Lookahead source_;
  std::string head_;
  bool transformed_ = false;
  std::string temporary_path_;
};

// A side file, such as one of Input::siblings(). Throws Error.
std::unique_ptr<Input> open_input(const std::string& path, const ImportOptions& options);

}  // namespace gpuwhy
