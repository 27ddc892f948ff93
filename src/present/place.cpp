#include "present/place.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace gpuwhy {

std::string place_text(std::string_view file, int line, std::string_view function) {
  const std::string_view name = file_name(file);
  if (name.empty()) return "";
  return line > 0 ? fmt::format("{}:{}", name, line) : fmt::format("{} in {}", function, name);
}

std::string place_text(const Group& group) {
  const std::string inner = place_text(group.library.file, group.library.line, group.library.function);
  return inner.empty() ? place_text(group.site) : inner + ", from " + place_text(group.site);
}

}  // namespace gpuwhy
