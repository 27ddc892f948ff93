#pragma once

#include <cstdint>
#include <vector>

#include "import/formats/telemetry/log.hpp"

namespace gpuwhy::telemetry {

// Tells the GPUs apart in a table that does not name them. nvidia-smi lists them in turn, so the rows come in bursts:
// close together in time, or else under one header.
class UnnamedGpus {
 public:
  explicit UnnamedGpus(Log& log) : log_(log) {}

  // `headers` counts the header lines above the row.
  void add(Row& row, std::int64_t headers);
  void finish();

 private:
  struct Held {
    Row row;
    std::int64_t headers = 0;
  };
  struct Mark {
    std::optional<Nanoseconds> time;
    std::int64_t headers = 0;
  };

  void settle();
  int usual_burst() const;
  bool may_be_ticks() const;
  bool turns_differ() const;
  bool starts_poll(const Mark& before, const Mark& row) const;
  void pass_on(Row& row, std::int64_t headers);

  Log& log_;
  std::vector<Held> held_;
  int gpus_ = 0;  // 0 until settled
  Nanoseconds poll_gap_ = 0;
  int turn_ = -1;
  Mark previous_;
};

}  // namespace gpuwhy::telemetry
