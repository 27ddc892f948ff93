#pragma once

#include <vector>

#include "import/formats/telemetry/row.hpp"

namespace gpuwhy::telemetry {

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
