// Where `bench peak` keeps its result for each GPU model, and the flags with which `report` and `run` choose one.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "model/attainable.hpp"

namespace gpuwhy {

// Returns the file's path. Throws Error.
std::string save_profile(std::string_view gpu_name, std::string_view json);

struct ProfileFlags {
  std::optional<std::string> file;
  bool none = false;

  void add_to(std::vector<Option>& options);
  // The named file, or else all that are saved. A saved one that cannot be read is left out, with a notice.
  std::vector<Attainable> profiles() const;
};

}  // namespace gpuwhy
