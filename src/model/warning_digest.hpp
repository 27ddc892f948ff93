#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/warning.hpp"

namespace gpuwhy {

// Gathers the warnings of any number of files and GPUs into a list that a person can read. Of those that differ only
// in their names and numbers it keeps the first few, and counts the rest.
class WarningDigest {
 public:
  static constexpr int kMostAlike = 8;
  static constexpr int kMostOfOneId = 40;

  void append(const Warnings& warnings) { append(warnings, 0); }
  // The same, but a warning that several logs give says how many did.
  void append_of_log(const Warnings& warnings) { append(warnings, 1); }

  Warnings finish() const;

 private:
  void append(const Warnings& warnings, std::int64_t logs);

  using Counts = std::map<Warning, std::int64_t>;
  Counts logs_;
  std::vector<Counts::const_iterator> order_;
};

}  // namespace gpuwhy
