#include <algorithm>

#include "import/formats/telemetry/polls.hpp"
#include "import/formats/telemetry/units.hpp"
#include "model/device.hpp"

namespace gpuwhy::telemetry {
namespace {

bool of_instance(Metric metric) {
  const Dimension dimension = dimension_of(metric);
  const bool of_board = metric == Metric::power_share || metric == Metric::power_capped_share ||
                        metric == Metric::heat_slowed_share || metric == Metric::host_cpu_util;
  return dimension == Dimension::memory || (dimension == Dimension::share && !of_board);
}

}  // namespace

bool MigPoll::has(const std::string& id) const {
  if (id.empty()) return has_board();
  return std::ranges::any_of(instances_, [&](const Instance& other) { return other.id == id; });
}

Reading MigPoll::add_instance(const std::string& id, std::string_view profile, std::string_view gpu_name,
                              Reading reading) {
  instances_.push_back({id, mig_share(profile, gpu_name), reading});
  for (std::size_t i = 0; i < kMetricCount; ++i) {
    if (!of_instance(static_cast<Metric>(i))) reading.values[i].reset();
  }
  return reading;
}

Reading MigPoll::board() const {
  Reading board = board_.value_or(Reading{});
  if (!board.time && !instances_.empty()) board.time = instances_.front().reading.time;
  for (std::size_t i = 0; i < kMetricCount; ++i) {
    if (!board.values[i]) board.values[i] = combine(static_cast<Metric>(i));
  }
  return board;
}

std::optional<double> MigPoll::combine(Metric metric) const {
  std::optional<double> sum;
  for (const Instance& instance : instances_) {
    const std::optional<double>& value = instance.reading[metric];
    if (!of_instance(metric)) {
      if (value) return value;
      continue;
    }
    const std::optional<double> weight = dimension_of(metric) == Dimension::memory ? 1.0 : instance.share;
    // Memory outside any instance is not listed, so their sum is not the board's size.
    if (!value || !weight || metric == Metric::memory_total_bytes) return std::nullopt;
    sum = sum.value_or(0) + *value * *weight;
  }
  return sum && plausible(metric, *sum) ? sum : std::nullopt;
}

}  // namespace gpuwhy::telemetry
