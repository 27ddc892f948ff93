// What a code object says, copied out of it, since the program may free it.
#pragma once

#include <string>
#include <vector>

#include "inject/labels/memory.hpp"
#include "inject/python/layout.hpp"

namespace gpuwhy::inject {

class PythonCode {
 public:
  // Tells a code object from an earlier one at its address.
  using Identity = std::array<Address, 4>;

  // All throw Unreadable.
  PythonCode(const PythonLayout& layout, Memory& memory, Address code);
  static Identity identity_of(const PythonLayout& layout, Memory& memory, Address code);

  // `offset` is in bytes.
  int line_at(std::int64_t offset) const;

  Identity identity;
  std::string file, function;
  std::optional<std::size_t> star_arguments;  // the position of *args among the locals

 private:
  struct LineStart {
    std::int64_t offset;
    int line;
  };

  void read_pairs(std::string_view table, bool lengths);
  void read_locations(std::string_view table);

  std::vector<LineStart> lines_;
};

// The name of the object's class. Throws Unreadable.
std::string class_name_of(Memory& memory, Address object);

}  // namespace gpuwhy::inject
