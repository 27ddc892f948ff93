// XLA asks once for an NVTX domain, and keeps the handle. While that is not null, its ranges go to NVTX in place of
// its own profiler, whose traces would then not say which instruction a kernel belongs to.
#pragma once

#include "inject/labels/memory.hpp"

namespace gpuwhy::inject {

// Returns `handle`, which must be a value that no other variable has, or 0 if gpuwhy has withdrawn. `caller` lies in
// the code that asks.
std::uint64_t lend_domain_to_xla(std::uint64_t handle, Address caller);

// Clears the handle where XLA keeps it, so that it goes on as it would without gpuwhy. It tests the handle at each
// use, and its own stack of ranges allows for ends that had no beginning.
void withdraw_from_xla() noexcept;

}  // namespace gpuwhy::inject
