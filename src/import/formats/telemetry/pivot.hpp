#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "import/formats/telemetry/log.hpp"
#include "import/formats/telemetry/point_sorter.hpp"

namespace gpuwhy::telemetry {

// Turns values that come a metric at a time, as from a time-series database, into rows in order of time.
class Pivot {
 public:
  using Series = std::uint32_t;

  explicit Pivot(Log& log) : log_(log), points_(log.name()) {}

  // A series of host_cpu_util belongs to every GPU of its host, or of every host if it names none.
  Series series(const Identity& who, const Column& column);
  void add(Series series, std::optional<Nanoseconds> time, double value);
  // Hands the rows so far to the log.
  void flush();

 private:
  struct Track {
    std::uint32_t owner = 0;
    Column column;
    double highest = 0;
  };

  std::uint32_t owner_of(const Identity& who);
  void set(Row& row, const Point& point) const;
  void add_cpu(Row& row, Nanoseconds time) const;

  Log& log_;
  std::vector<Identity> owners_;
  std::unordered_map<std::string, std::uint32_t> owner_by_key_;
  std::vector<Track> tracks_;
  std::unordered_map<std::string, Series> series_by_key_;
  PointSorter points_;
  std::unordered_map<std::string, std::vector<Point>> cpu_by_host_;
};

}  // namespace gpuwhy::telemetry
