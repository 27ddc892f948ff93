// Gathers AMD counter values, however a file lays them out, into one row per kind of kernel.
#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "import/core/sense/screen.hpp"
#include "import/formats/rocprof/formulas.hpp"
#include "model/recording.hpp"
#include "model/weighted_mean.hpp"

namespace gpuwhy {

struct Dispatch {
  std::string_view agent;
  std::int64_t process = 0;
  std::int64_t id = 0;
  std::string_view kernel;
  Geometry geometry;
  std::optional<Interval> time;  // of the pass in which the counters that follow were collected
};

// AMD counts a grid in work-items.
Geometry amd_geometry(double work_items, double workgroup_size, double registers, double shared_bytes);

class DispatchTable {
 public:
  // Makes this the dispatch that `count` adds to. A dispatch may come up any number of times, in any order.
  void select(const Dispatch& dispatch);
  // Values of one counter in one pass are its instances and add up. Those of different passes are averaged.
  void count(std::size_t counter, double value);

  // What follows is another run of the same program, whose dispatches are no further calls.
  void start_rerun();

  bool empty() const { return agents_.empty(); }
  // `describe` gives the GPU for an agent's name.
  Recording finish(const std::function<AmdGpu(std::string_view agent)>& describe) &&;

 private:
  struct Kind {
    std::int64_t calls = 0;
    std::int64_t calls_in_run = 0;
    WeightedMean duration_ns;
    std::array<WeightedMean, kAmdCounterCount> counters;

    AmdCounts means() const;
  };
  struct Pass {
    std::optional<Interval> time;
    bool timed = false;  // that time is possible
    std::bitset<kAmdCounterCount> counted;
  };
  using Kinds = std::map<std::pair<NameId, Geometry>, Kind>;

  Recording recording_;
  sense::Screen screen_;
  std::map<std::string, Kinds, std::less<>> agents_;
  std::map<std::tuple<const Kind*, std::int64_t, std::int64_t>, Pass> passes_;  // the latest of each dispatch
  Kind* kind_ = nullptr;
  Pass* pass_ = nullptr;
};

}  // namespace gpuwhy
