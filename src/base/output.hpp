// Writing results, so that a failure costs nothing that was there before.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuwhy {

// Replaces the file, or the one that a link leads to, in one step, and keeps its mode. A device, a pipe and an open
// stream such as /dev/stdout are written to instead. Throws Error.
void write_file(const std::string& path, std::string_view content);

// False, with errno set, unless all of it was written. A limit on the size of files is such a failure, not a signal.
bool write_whole(int descriptor, std::string_view content);

// Where a path leads once its links are followed. The file need not exist.
struct Destination {
  std::string path;
  std::optional<int> stream;  // the descriptor of this process that it names: 1 for /dev/stdout

  static Destination of(const std::string& path);
  std::string folder() const;
};

}  // namespace gpuwhy
