// The program and the libraries that it has loaded. Hold the label box's mutex: the child of a fork would inherit the
// loader's lock.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "inject/labels/memory.hpp"

namespace gpuwhy::inject {

struct LoadedFile {
  std::string path;
  Address base = 0;                                   // what the loader added to its addresses
  std::vector<std::pair<Address, Address>> writable;  // where its variables start and end
};

std::optional<LoadedFile> file_holding(Address address);
std::optional<LoadedFile> file_named(std::string_view ending);

}  // namespace gpuwhy::inject
