#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "model/units.hpp"

namespace gpuwhy::telemetry {

struct Point {
  Nanoseconds time = 0;
  double value = 0;
  std::uint32_t series = 0;
  std::uint32_t order = 0;  // within a poll
};

inline bool earlier(const Point& a, const Point& b) { return std::tie(a.time, a.order) < std::tie(b.time, b.order); }

// Sorts any number of points in bounded memory: what does not fit waits in a temporary file, in sorted runs.
class PointSorter {
 public:
  static constexpr std::size_t kHeldPoints = std::size_t{1} << 20;  // 25 MB

  explicit PointSorter(std::string name, std::size_t held = kHeldPoints) : name_(std::move(name)), held_(held) {}

  void add(const Point& point);
  // Visits every point in order, and equal ones as they were added. Leaves the sorter empty.
  void drain(const std::function<void(const Point&)>& visit);

 private:
  struct Run {
    std::size_t next = 0;  // in the file, in points
    std::size_t end = 0;
    std::vector<Point> ahead;  // the next one last
  };

  void spill();
  bool read_ahead(Run& run);
  [[noreturn]] void fail() const;

  std::string name_;
  std::size_t held_;
  std::vector<Point> points_;
  std::vector<Run> runs_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace gpuwhy::telemetry
