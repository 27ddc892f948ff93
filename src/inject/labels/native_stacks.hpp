#pragma once

#include <map>

#include "inject/labels/label_box.hpp"
#include "inject/labels/memory.hpp"

namespace gpuwhy::inject {

// The stacks of a program without Python, as files and addresses. `gpuwhy run` looks up the functions.
class NativeStacks {
 public:
  // The calling thread's innermost frame. Hold the label box's mutex.
  LabelId here();

 private:
  std::map<std::pair<LabelId, Address>, LabelId> frames_;  // by caller and address
};

}  // namespace gpuwhy::inject
