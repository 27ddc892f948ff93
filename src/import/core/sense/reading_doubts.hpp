#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "model/device.hpp"
#include "model/reading.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

// Why a value of a reading was not believed.
enum class ReadingDoubt : std::uint8_t {
  impossible,
  far_over_limit,
  no_power,     // 0 W from a GPU at work
  over_total,   // more memory in use than there is
  out_of_line,  // unlike the equal or orderly values on both sides of it
  stray_time,
  counter_step,
  // Over the whole log.
  stays_over_limit,
  power_without_work,
  counter_pace,
  missed_bursts,  // or else the energy counter runs fast
  count_
};

// How often each doubt arose, with its first case.
class ReadingDoubts {
 public:
  void note(ReadingDoubt doubt, Metric metric = Metric::count_, double value = 0, double against = 0);
  std::int64_t count(ReadingDoubt doubt) const { return tallies_[static_cast<std::size_t>(doubt)].count; }
  // Adds those of one GPU.
  void add(const ReadingDoubts& of_gpu, const DeviceInfo& device);
  Warnings warnings() const;

  struct Tally {
    std::int64_t count = 0;
    std::int64_t gpus = 0;
    Metric metric = Metric::count_;
    double value = 0;
    double against = 0;
  };

 private:
  static constexpr auto kKinds = static_cast<std::size_t>(ReadingDoubt::count_);
  std::array<Tally, kKinds> tallies_;
  std::vector<std::string> first_gpus_;  // beside them, or empty
};

}  // namespace gpuwhy
