// Whose code a file or a function is, from its name alone.
#pragma once

#include <string_view>

#include "model/site.hpp"

namespace gpuwhy {

// The path may be whole, or lack the folder of sys.path that it was found in, as in a PyTorch trace. A package that was
// installed to be edited lies outside site-packages, and so is the user's.
Author author_of_python(std::string_view file);

// `file` is a program or a shared library, and `function` is demangled.
Author author_of_native(std::string_view file, std::string_view function);
// Whether it belongs to the interface of CUDA or one of its libraries, so that all that it calls does too.
bool enters_cuda(std::string_view function);

// A demangled name without its result type, template arguments and parameters: "solver::step".
std::string plain_function(std::string_view function);

}  // namespace gpuwhy
