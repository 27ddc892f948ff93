#pragma once

#include <cstdlib>
#include <string>

namespace gpuwhy {

// The value of an environment variable, or `otherwise` if it is unset or empty.
inline std::string environment(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

}  // namespace gpuwhy
