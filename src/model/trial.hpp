// What `gpuwhy try` tells the agent in a program, and what it learns from one run of it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/named_enum.hpp"
#include "model/site.hpp"

namespace gpuwhy {

// An action as a recipe and the agent know it.
struct NamedAction {
  std::string name;
  std::map<std::string, std::variant<std::string, std::int64_t>> parameters;
};

inline constexpr int kRecipeVersion = 1;
inline constexpr std::string_view kRecipeKey = "gpuwhy_recipe";

// What ends a step.
GPUWHY_NAMED_ENUM(StepKind, call, generate, backward, optimizer, replay, mark, other);
GPUWHY_NAMED_ENUM(Quantity, loss, gradients, output, other);

// Something that the program computed in its first steps. Runs that agree have the same under the same key.
struct Computed {
  Quantity quantity = Quantity::other;
  int step = 0;
  std::vector<double> numbers;
};

// Lines to put in the place of others, or after one. Where the agent found no such place, there is only a request.
struct SourceEdit {
  std::string file;
  int line = 0;  // the first of those removed, or else the one to add after
  std::vector<std::string> removed;
  std::vector<std::string> added;
  std::string request;
};

struct RankRun {
  int rank = 0;
  StepKind kind = StepKind::other;
  Site site;                         // of a step's end
  std::int64_t steps = 0;            // that it had done when it was stopped
  std::vector<double> step_ns;       // of those after the warm-up
  std::optional<double> warm_up_ns;  // from the first call of a model
  std::int64_t warm_up_steps = 0;
  std::optional<double> peak_bytes;
  std::int64_t workers = 0;  // of its loaders, which deliver in bursts of that many batches
  std::int64_t prefetched = 0;
  std::map<std::string, Computed> computed;
  std::string random_state;  // a digest, after the warm-up
};

enum class Ending : std::uint8_t { stopped, exited, crashed, out_of_memory, out_of_time, interrupted };

struct ProgramRun {
  Ending ending = Ending::stopped;
  std::string error;   // the last words of one that crashed
  std::string output;  // the end of what it printed
  double seconds = 0;  // until it was timed
  std::vector<RankRun> ranks;
  std::string device;
  bool has_pytorch = false;
  bool spans_nodes = false;
  bool idle_optimizer = false;                   // it built one, and then only called its models
  std::map<std::string, std::string> unchanged;  // why, for each action that changed nothing in any rank
  std::vector<SourceEdit> edits;
};

}  // namespace gpuwhy
