// For Python programs, through ctypes: kernels that run one after another, and graphs of them.
#include <algorithm>
#include <mutex>
#include <optional>
#include <set>

#include "fake_gpu.hpp"

namespace fake_cuda {
namespace {

struct Stream {
  std::mutex mutex;
  std::set<std::string> names;
  Time free_at = 0;
  std::vector<Launch> graph;
  std::uint64_t nodes = 0;
  bool capturing = false;
};

Stream& stream() {
  static auto* const instance = new Stream;
  return *instance;
}

// `launch.end` is its length.
void run(Launch launch) {
  constexpr Time kLatency = 5'000;
  if (launch.way != Launch::Way::captured) {
    launch.called = now();
    launch.start = std::max(launch.called + kLatency, stream().free_at);
    stream().free_at = launch.end += launch.start;
  }
  if (const auto hook = on_launch.load()) hook(launch);
}

}  // namespace
}  // namespace fake_cuda

using namespace fake_cuda;

extern "C" void fake_launch(const char* kernel, int nanoseconds, unsigned grid) {
  const std::lock_guard lock(stream().mutex);
  Launch launch{stream().names.emplace(kernel).first->c_str(), 0, 0, nanoseconds, grid};
  if (stream().capturing) {
    launch.way = stream().graph.empty() ? Launch::Way::opens_graph : Launch::Way::in_graph;
    launch.node = ++stream().nodes;
    stream().graph.push_back(launch);
    launch.way = Launch::Way::captured;
  }
  run(launch);
}

extern "C" void fake_capture(bool begins) {
  stream().capturing = begins;
  if (begins) stream().graph.clear();
  if (const auto hook = on_capture.load()) hook(begins);
  if (const auto hook = on_instantiate.load(); hook && !begins) hook(stream().graph);
}

extern "C" void fake_replay() {
  const std::lock_guard lock(stream().mutex);
  for (const Launch& launch : stream().graph) run(launch);
}
