// The one judge of a GPU's load, behind `report`, `top`, `serve` and `fleet`.
#pragma once

#include <cstdint>
#include <optional>

#include "analysis/load/saturation.hpp"
#include "model/chip.hpp"

namespace gpuwhy {

// Shares of the time with work. `fleet` writes the same tests in PromQL.
inline constexpr double kIdleBelow = 0.02;
inline constexpr double kFalselyBusyFrom = 0.7;
inline constexpr double kFullShare = 0.8;  // also of the SMs, the memory controller and the power scale
// Of the SMs, while there is work. A collective that spins holds up to 32 of an A100's 108.
inline constexpr double kFalselyBusyBelow = 0.3;
inline constexpr double kUnusedTensor = 0.02;
// Of the top clock. Large matmuls hold an H100 at its power cap at 64-77%, and that is healthy.
inline constexpr double kThrottledClock = 0.55;

// What a GPU's time goes to. docs/load.md defines each.
enum class Condition : std::uint8_t {
  unreported,  // nothing says whether it has work
  idle,
  video,  // its encoder or decoder is full
  falsely_busy,
  starved,
  math_bound,
  no_tensor_cores,  // the ordinary cores do the math
  memory_bound,
  unsaturated,  // the work leaves SMs empty
  inefficient,  // no unit is near full
  tensor_idle,  // and no counter says what the ordinary cores do
  saturated,    // and no counter says with what
  unmeasured,   // it has work, and nothing says how much
};

// What slows a GPU that has work, in any condition.
enum class Hindrance : std::uint8_t { none, heat, protection, power_cap, clock_setting, sharing };

// What `judge` makes of one reading, which may be a single poll or the mean of a whole log. The commands have their own
// words for it (load_words.hpp), but those are looked up from this result, so two commands cannot disagree about one
// reading. A value that the reading lacks never counts as low. The figures are those that the judgement rests on.
struct Judgement {
  Condition condition = Condition::unreported;
  Evidence evidence = Evidence::none;  // of the hindrance if there is one; inferred where a counter is missing
  Hindrance hindrance = Hindrance::none;

  std::optional<double> busy;  // with kernels or with video
  std::optional<double> fill;  // SM activity, or else the estimate from power and heat
  std::optional<double> tensor;
  std::optional<double> pipe;  // the busiest of FP16, FP32 and FP64
  std::optional<double> dram;
  std::optional<double> memory_controller;
  std::optional<double> clock;  // of its top
  int working_processes = 0;
  bool has_tensor_cores = true;  // assumed of a GPU whose chip is not known
  double full_tensor = 1;        // what `tensor` reads at the card's peak
};

// `working_processes` are those that are known to have run kernels.
Judgement judge(const Reading& reading, const Saturation& saturation, const std::optional<SmRates>& rates,
                int working_processes = 0);

// The share of time in which any kernel ran.
std::optional<double> kernel_share(const Reading& reading);

}  // namespace gpuwhy
