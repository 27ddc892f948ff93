// A profiler's folder often holds one run several times over: as a database, as a trace and as a summary.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpuwhy {

// Among `files`, one that by its name holds the same run as `path` in more detail.
std::optional<std::string> fuller_view(const std::string& path, const std::vector<std::string>& files);

}  // namespace gpuwhy
