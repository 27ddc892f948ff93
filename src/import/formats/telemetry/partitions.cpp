#include <utility>

#include "import/formats/telemetry/polls.hpp"
#include "import/formats/telemetry/units.hpp"
#include "model/weighted_mean.hpp"

namespace gpuwhy::telemetry {
namespace {

constexpr std::size_t kMostPartitions = 64;

// Some versions give each partition the board's memory, and others its own part. Only the share is right either way.
void reduce_memory_to_share(Reading& reading) {
  const std::optional<double> used = std::exchange(reading[Metric::memory_used_bytes], std::nullopt);
  const std::optional<double> total = std::exchange(reading[Metric::memory_total_bytes], std::nullopt);
  if (used && total > 0.0) reading[Metric::memory_used_share] = *used / *total;
}

// Partitions are of one size, so the board's activity is their mean.
std::optional<double> over_partitions(const std::vector<Row>& rows, Metric metric) {
  WeightedMean mean;
  for (const Row& row : rows) {
    if (row.reading[metric] && dimension_of(metric) != Dimension::share) return row.reading[metric];
    mean.add(row.reading[metric]);
  }
  return mean.value();
}

}  // namespace

bool PartitionPoll::continues(const Row& row) const {
  if (rows_.empty() || rows_.size() == kMostPartitions) return false;
  const Row& last = rows_.back();
  const int step = *row.partition - *last.partition;
  const int index_step = row.who.index.value_or(0) - last.who.index.value_or(0);
  return step > 0 && (index_step == 0 || index_step == step) && row.who.host == last.who.host;
}

Row PartitionPoll::take() {
  std::vector<Row> rows = std::exchange(rows_, {});
  Row board = rows.front();
  if (rows.size() == 1) return board;
  for (Row& row : rows) reduce_memory_to_share(row.reading);
  for (std::size_t i = 0; i < kMetricCount; ++i)
    board.reading.values[i] = over_partitions(rows, static_cast<Metric>(i));
  return board;
}

}  // namespace gpuwhy::telemetry
