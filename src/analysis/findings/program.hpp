// What is known of how the user's program is written. It decides which actions apply, and how they are worded.
#pragma once

#include <set>

#include "analysis/findings/action.hpp"
#include "model/device.hpp"
#include "model/frameworks/engines.hpp"
#include "model/frameworks/libraries.hpp"

namespace gpuwhy {

enum class Loader : std::uint8_t { unknown, none, on_main_thread, with_workers };

struct Program {
  Framework framework = Framework::none;
  Vendor vendor = Vendor::unknown;
  Dtype half = Dtype::bfloat16;  // the 16-bit type to use on its card
  bool has_stacks = false;       // without them, no library is known
  std::set<Library> libraries;
  Loader loader = Loader::unknown;
  int convolution_dims = 0;  // the most that a convolution has; 0 without shapes
  bool trains = false;
  bool quantized = false;
  bool has_fp8 = false;          // its card does
  bool serves = false;           // it is an inference engine that batches requests
  Engine engine = Engine::none;  // which one, where that is known

  bool uses(Library library) const { return libraries.contains(library); }
};

}  // namespace gpuwhy
