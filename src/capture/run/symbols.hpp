#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace gpuwhy::run {

// Finds the functions of native frames in the symbol tables of the program's files.
class Symbols {
 public:
  // As the linker names it. Empty if the file is stripped or cannot be read.
  std::string function_at(const std::string& path, std::uint64_t address);

 private:
  struct Function {
    std::uint64_t start = 0, size = 0;
    std::uint64_t name_at = 0;  // in the file
  };

  static std::vector<Function> functions_in(int file);

  std::map<std::string, std::vector<Function>> files_;  // each by start
};

}  // namespace gpuwhy::run
