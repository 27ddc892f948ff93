#pragma once

#include <set>
#include <string>

namespace gpuwhy {

// The keys of the object that a JSON file holds, of any size. None if it holds anything else.
std::set<std::string, std::less<>> top_level_keys(const std::string& path);

}  // namespace gpuwhy
