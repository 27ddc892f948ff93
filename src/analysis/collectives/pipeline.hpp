// A pipeline's stages wait while it fills and drains, and also for the stage that has most to do.
#pragma once

#include <optional>
#include <span>

#include "analysis/collectives/traffic.hpp"

namespace gpuwhy {

struct Schedule {
  int stages = 0;
  int microbatches = 0;
};

struct Pipeline {
  std::size_t busiest = 0;  // these two index the ranks
  std::size_t typical = 0;  // it waits at least as long as the stages do on average
  // Shares of the time.
  double bubble = 0;  // that even the busiest stage waits
  double uneven = 0;  // that equal stages would save
  double busiest_over_mean = 1;
  std::optional<Schedule> schedule;  // where the counted messages and the measured bubble agree on it
};

// Nothing unless the ranks form one. If they do, marks the waits that it causes.
std::optional<Pipeline> find_pipeline(std::span<const Participant> ranks);

}  // namespace gpuwhy
