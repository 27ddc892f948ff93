#pragma once

#include <string>
#include <string_view>

namespace gpuwhy {

// Kokkos, RAJA, Thrust and CUB launch all of a program's loops through a few kernels, and only a template argument
// tells them apart. This gives "ParallelFor PairLJ TagForce" or "forall solve lambda 2" for such a kernel, from its
// demangled name and its function's. It is empty for any other kernel.
std::string name_by_functor(std::string_view kernel, std::string_view function);

}  // namespace gpuwhy
