// Traces from torch.profiler, in the Chrome trace format that Kineto writes.
#pragma once

#include <string>

#include "import/core/format.hpp"
#include "import/core/source/byte_source.hpp"

namespace gpuwhy {

// A chunk of this size and its index stay in a core's own cache.
inline constexpr std::size_t kTraceChunkBytes = std::size_t{256} << 10;

// The size of a chunk never changes the result. Throws Error.
Recording read_pytorch_trace(const std::string& name, ReadBytes source, std::size_t chunk_bytes = kTraceChunkBytes);

}  // namespace gpuwhy
