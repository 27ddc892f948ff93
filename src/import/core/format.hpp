// The contract between the importer and a file format.
#pragma once

#include <string_view>

#include "import/core/input.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

struct Format {
  // For people; becomes Recording::format unless the reader sets that.
  std::string_view name;
  // From Input::head(), which may end anywhere.
  bool (*detect)(std::string_view head);
  // Throws Error, naming the input, if it holds nothing to report. The importer fills Recording::path.
  Recording (*read)(Input& input);
  // Read through the file that it describes, so a folder passes over it without a warning.
  bool side_file = false;
};

// Format::read, for a class that reads one input.
template <typename Reader>
Recording read_with(Input& input) {
  return Reader(input).read();
}

}  // namespace gpuwhy
