// JAX writes LOGDIR/plugins/profile/DATE/HOST.xplane.pb, and beside it the same run as HOST.trace.json.gz and
// sometimes as perfetto_trace.json.gz.
#pragma once

#include <string>
#include <vector>

#include "import/core/input.hpp"
#include "import/core/source/folder.hpp"

namespace gpuwhy::jax {

std::string host_of_file(std::string_view path);  // empty if the name does not tell

// Puts each of these files before its twins, which tell less. Other files keep their places.
void put_fullest_first(std::vector<std::string>& paths);
// For a reader that has succeeded. Where one fails, the next twin is read.
void absorb_twins(Input& input);

// Whether the folder is one of the two that only lead to the runs.
bool leads_to_runs(std::string_view folder);

// Takes all but the latest run out of a list of folders, and returns what it took.
std::vector<std::string> take_earlier_runs(std::vector<std::string>& folders);

}  // namespace gpuwhy::jax
