// The four benchmarks, as the command line sees them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/bench.hpp"
#include "model/transformer.hpp"

namespace gpuwhy::bench {

// Told what is being measured, as it starts.
using Progress = std::function<void(const std::string&)>;

PeakResult measure_peaks(int device, const Progress& progress);

struct LessonOptions {
  int device = 0;
  std::vector<std::string> names;  // all of them if empty
  bool slow = true;
  bool fast = true;
  Nanoseconds timed = 400 * kMillisecond;  // of each version
};

std::vector<std::string> lesson_names();
// Throws Error for a name that is no lesson's.
LessonsResult run_lessons(const LessonOptions& options, const Progress& progress);

// From GPT-2's smallest to GPT-3's largest.
std::vector<LayerShape> gpt_layers();
// One layer of the model: one with experts, if it has any. Their router is left out.
LayerShape layer_of(const Transformer& model);

struct TransformerOptions {
  int device = 0;
  std::vector<LayerShape> layers;
  std::int64_t batch = 16;
  std::int64_t seq_len = 1024;
  Nanoseconds timed = 400 * kMillisecond;
};

// Times each layer's forward and backward matmuls, in BF16, with nothing between them.
TransformerResult measure_layers(const TransformerOptions& options, const Progress& progress);

struct ShareOptions {
  int device = 0;
  std::vector<int> processes{1, 2, 4, 8};  // rising, from 1
  std::vector<std::string> loads;          // built in; all of them if there is no command either
  std::vector<std::string> worker;         // the command that calls `run_worker`, given a load's name as well
  std::vector<std::string> command;        // the user's own
  std::string step_text;                   // marks its steps; without it, a step is a whole run
  Nanoseconds timed = kSecond;
  Nanoseconds patience = 600 * kSecond;
};

std::vector<std::string> share_load_names();
ShareResult measure_sharing(const ShareOptions& options, const Progress& progress);

// Is one of the copies that `measure_sharing` starts: repeats a built-in load until stdin ends.
void run_worker(std::string_view load, int device);

}  // namespace gpuwhy::bench
