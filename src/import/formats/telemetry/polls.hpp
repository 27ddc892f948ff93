// A board that a log lists in parts gets one reading from each poll of them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/formats/telemetry/row.hpp"

namespace gpuwhy::telemetry {

// One poll of a board under MIG. Each instance repeats the board's power, heat and clocks beside its own activity.
class MigPoll {
 public:
  bool has(const std::string& id) const;
  void add_board(const Reading& reading) { board_ = reading; }
  // Returns the instance's own part of the reading.
  Reading add_instance(const std::string& id, std::string_view profile, std::string_view gpu_name, Reading reading);

  bool has_board() const { return board_.has_value(); }
  bool empty() const { return !board_ && instances_.empty(); }
  // The board's own reading, with whatever it lacks worked out from the instances.
  Reading board() const;

 private:
  struct Instance {
    std::string id;
    std::optional<double> share;  // of the board's compute slices
    Reading reading;
  };
  std::optional<double> combine(Metric metric) const;

  std::optional<Reading> board_;
  std::vector<Instance> instances_;
};

// One poll of an AMD board. The tools list each compute partition as a GPU, and repeat the board's power and heat on
// it.
class PartitionPoll {
 public:
  // Whether the row, which has a partition, is a later one of the same board.
  bool continues(const Row& row) const;
  void add(const Row& row) { rows_.push_back(row); }
  std::size_t size() const { return rows_.size(); }
  // Returns the board's row, under the name of its first partition, and empties the poll.
  Row take();

 private:
  std::vector<Row> rows_;
};

}  // namespace gpuwhy::telemetry
