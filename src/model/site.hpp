// Where in the user's program some GPU work came from.
#pragma once

#include <cstdint>
#include <string>

#include "base/named_enum.hpp"
#include "model/string_pool.hpp"
#include "model/units.hpp"

namespace gpuwhy {

// The library that launched a program's kernels. Advice is worded in its terms.
enum class Framework : std::uint8_t { none, pytorch, jax, cupy, numba };

GPUWHY_NAMED_ENUM(Pass, unknown, forward, backward, optimizer);

// Each part is empty where the input does not tell it: most traces have no stacks, yet show the pass.
struct Site {
  std::string file;  // of the innermost frame that is the user's own code or, if none is, a library's
  int line = 0;
  std::string function;
  std::string module;  // the innermost one: "BertSelfAttention_3"
  Pass pass = Pass::unknown;

  auto operator<=>(const Site&) const = default;
};

// "BertSelfAttention" for "BertSelfAttention_3".
std::string_view class_of_module(std::string_view module);

// Whose code a frame runs. People change their own, and may configure a library's; the machinery below both is
// PyTorch, Python, CUDA and the like.
enum class Author : std::uint8_t { machinery, library, user };

// One level of a call stack: a function, or the call of a module. Frames form a tree.
struct Frame {
  Index caller = kNone;
  NameId file = 0;
  NameId function = 0;
  NameId module = 0;  // then it has no file
  int line = 0;
  Author author = Author::machinery;

  auto operator<=>(const Frame&) const = default;
};

// A site with the stack that led to it.
struct CallSite : Site {
  Index frame = kNone;  // the innermost, in Recording::frames
};

}  // namespace gpuwhy
