// The contract between the importer and a file format. Each format has a folder here and a row in formats.cpp.
#pragma once

#include <string_view>
#include <vector>

#include "import/core/input.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

struct Format {
  // For people; becomes Recording::format unless the reader sets that.
  std::string_view name;
  // From Input::head(), which may end anywhere.
  bool (*detect)(std::string_view head);
  // Throws Error, naming the input, if it holds nothing to report. The importer fills Recording::path.
  std::vector<Recording> (*read)(Input& input);
  // Read through the file that it describes, so a folder passes over it without a warning.
  bool side_file = false;
};

// The first format that claims these bytes, or null.
const Format* detect_format(std::string_view head);

// For the usual reader, which makes one recording.
std::vector<Recording> one(Recording recording);

}  // namespace gpuwhy
