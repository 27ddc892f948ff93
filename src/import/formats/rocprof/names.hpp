// What the names in AMD's traces say.
#pragma once

#include <string_view>

namespace gpuwhy::rocprof {

inline constexpr const char* kHowToTrace =
    "record kernels, copies and launches with: rocprofv3 --runtime-trace --output-format csv -- COMMAND";

// Without the ".kd" or " [clone .kd]" of its descriptor's symbol.
std::string_view kernel_name(std::string_view symbol);

// What a row of an API trace is, by its domain: "HIP_RUNTIME_API_EXT", "MARKER_CORE_API".
bool is_runtime_call(std::string_view domain);
bool is_marker(std::string_view domain);

}  // namespace gpuwhy::rocprof
