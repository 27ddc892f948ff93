// What findings and the plan both assume about getting data to the GPU.
#pragma once

#include <cstdint>

namespace gpuwhy {

// A copy under this long carries a scalar or two: its cost is the sync that comes with it.
inline constexpr double kShortestBulkCopyNs = 20'000;
inline constexpr double kPinnedGbps = 25;  // PCIe 4.0 x16; later links do better
inline constexpr std::int64_t kLoaderWorkers = 8;

}  // namespace gpuwhy
