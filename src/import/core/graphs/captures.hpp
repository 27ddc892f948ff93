// While a CUDA or HIP graph is captured, the host runs its operators and nothing runs on the GPU. When it is replayed,
// the kernels run and no operator does. This finds both, and pairs their launches.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/recording.hpp"

namespace gpuwhy {

struct GraphCapture {
  const Recording* recording = nullptr;
  const HostTimeline* host = nullptr;
  std::vector<const HostCall*> launches;  // of kernels, in order
  std::int64_t rows = 0;                  // that most of its operators take: the batch that it was captured for
};
std::vector<GraphCapture> captures_in(const Recording& recording);
// The innermost, or null.
const HostRange* operator_around(const GraphCapture& capture, const HostCall& launch);

// For each kernel of a replay, given by its name, the launch that captured it, or null. Nothing unless the capture is
// of that graph, as far as the kernels' names or else their number and order tell.
std::optional<std::vector<const HostCall*>> pair_launches(const GraphCapture& capture,
                                                          std::span<const std::string_view> kernels);

}  // namespace gpuwhy
