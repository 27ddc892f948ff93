// Where in the user's program some GPU work came from.
#pragma once

#include <cstdint>
#include <string>

#include "base/named_enum.hpp"

namespace gpuwhy {

// The library that launched a program's kernels. Advice is worded in its terms.
enum class Framework : std::uint8_t { none, pytorch };

GPUWHY_NAMED_ENUM(Pass, unknown, forward, backward, optimizer);

// Each part is empty where the input does not tell it: most traces have no stacks, yet show the pass.
struct Site {
  std::string file;  // of the innermost frame that is the user's own code
  int line = 0;
  std::string function;
  std::string module;  // the innermost one: "BertSelfAttention_3"
  Pass pass = Pass::unknown;

  auto operator<=>(const Site&) const = default;
};

}  // namespace gpuwhy
