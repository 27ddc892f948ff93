#pragma once

#include <string>

namespace gpuwhy {

// Whether one source of evidence works on this host.
struct SourceCheck {
  std::string source;  // "nvml", "gpm", "tracing" or "counters"
  std::string gpu;     // "0: NVIDIA H200"; empty where it concerns the host
  bool works = false;
  std::string detail;  // what was found, or what is in the way
  std::string remedy;
};

}  // namespace gpuwhy
