#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "bench/lessons/lesson.hpp"

namespace gpuwhy::bench {
namespace {

// Long enough for GPU-Util, which lags, to forget the pause in which the version was verified.
constexpr Nanoseconds kWarmUp = 300 * kMillisecond;

struct Entry {
  const char* name;
  Lesson (*make)(GpuTimer&);
  const char* finding;
  const char* moral;
};

constexpr std::array kLessons{
    Entry{"spin", spin_lesson, "small_grid", "GPU-Util says only that some kernel is running. One thread is enough."},
    Entry{"divergence", divergence_lesson, "divergence",
          "A warp runs every branch that any of its threads takes. Sort the work so that neighbours agree."},
    Entry{"fusion", fusion_lesson, "fusion",
          "Each elementwise kernel is a round trip to DRAM. Fuse them, as torch.compile does."},
    Entry{"coalescing", coalescing_lesson, "uncoalesced",
          "Memory is read 32 bytes at a time. Let neighbouring threads read neighbouring values."},
    Entry{"precision", precision_lesson, "lower_precision",
          "A memory-bound kernel costs its bytes, so 16-bit values halve its time."},
    Entry{"recompute", recompute_lesson, "fusion",
          "Math is cheaper than memory: computing activations again beats storing them."},
    Entry{"tiling", tiling_lesson, "", "Load a tile once into shared memory and registers, then use it many times."},
    Entry{"alignment", alignment_lesson, "misaligned_shapes",
          "The fast matmul kernels need rows that are multiples of 16 bytes. Pad them."},
    Entry{"softmax", softmax_lesson, "small_grid",
          "A block runs on one SM. With few rows, split each row among many blocks."},
    Entry{"graph", graph_lesson, "launch_bound",
          "The host cannot launch short kernels as fast as the GPU ends them. Launch them as one CUDA graph."},
    Entry{"waves", waves_lesson, "wave_quantization",
          "Tiles run in waves of one for each SM, and a nearly empty wave costs as much as a full one."},
};

const Entry& entry_named(const std::string& name) {
  const auto* found = std::ranges::find_if(kLessons, [&](const Entry& e) { return name == e.name; });
  if (found != kLessons.end()) return *found;
  throw Error(fmt::format("there is no lesson \"{}\"", name), "choose among " + join(lesson_names(), ", "));
}

LessonResult run_lesson(GpuTimer& timer, const Entry& entry, const LessonOptions& options) {
  const Lesson lesson = entry.make(timer);
  const auto measure = [&](const Version& version) {
    return LessonVersion{version.label, timer.time(version.prepare(), {kWarmUp, options.timed}), version.jobs};
  };
  LessonResult result{entry.name, entry.moral, entry.finding, lesson.prediction};
  if (options.slow) result.slow = measure(lesson.slow);
  if (options.fast) result.fast = measure(lesson.fast);
  if (options.slow && options.fast && lesson.sweep) result.sweep = lesson.sweep();
  return result;
}

}  // namespace

std::vector<std::string> lesson_names() {
  std::vector<std::string> names;
  names.reserve(kLessons.size());
  for (const Entry& entry : kLessons) names.emplace_back(entry.name);
  return names;
}

LessonsResult run_lessons(const LessonOptions& options, const Progress& progress) {
  std::vector<Entry> chosen;
  for (const std::string& name : options.names.empty() ? lesson_names() : options.names) {
    chosen.push_back(entry_named(name));
  }
  LessonsResult result;
  GpuTimer timer(options.device, result, progress);
  for (const Entry& entry : chosen) {
    timer.attempt(entry.name, [&] { result.lessons.push_back(run_lesson(timer, entry, options)); });
  }
  return result;
}

}  // namespace gpuwhy::bench
