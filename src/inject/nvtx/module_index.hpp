#pragma once

#include <vector>

#include "inject/nvtx/shelf.hpp"

namespace gpuwhy::inject {

// XLA's text of an instruction names its operands without their shapes, and its called computations without those
// that they call in turn. But it registers every instruction of a module, so the module's book has them.
class ModuleIndex {
 public:
  // Makes this the module that the others ask about, until the shelf's next `add`.
  void read(Shelf& shelf, Shelf::BookId book);

  // A line for each operand, with its name and shape.
  std::string operands_of(std::string_view hlo) const;
  // `called` and the computations that it, or the instruction, refers to. Empty for a loop or a branch.
  std::string called_by(std::string_view hlo, std::string called) const;

 private:
  static constexpr std::size_t kMostBytes = std::size_t{256} << 10;  // of either answer

  // The string that starts with this name and then `after`, or an empty one.
  std::string_view find(std::string_view name, std::string_view after) const;

  Shelf::BookId book_ = 0;
  std::string_view text_;
  std::vector<std::pair<std::size_t, std::uint32_t>> starts_;  // of the strings, in order of their first word's hash
};

}  // namespace gpuwhy::inject
