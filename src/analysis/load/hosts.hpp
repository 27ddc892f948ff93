// The GPUs of a report by host, and means over them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/load/use_report.hpp"

namespace gpuwhy {

// The mean of a figure over the views of one GPU, by the time that each stands for.
class ViewMean {
 public:
  void add(const GpuUse& use, std::optional<double> figure);
  std::optional<double> value() const { return mean_.value(); }

 private:
  WeightedMean mean_;
  double unit_ns_ = 0;  // the first one's time, so that a lone figure is not rounded
};

// The mean of a share over GPUs, each counted once however many inputs show it. An idle GPU that does not give the
// share has none of it. One that works and does not give it makes the mean unknown, and one that tells nothing at all
// is left out.
class GpuMean {
 public:
  void add(const GpuUse& use, std::optional<double> share);
  std::optional<double> value() const;

 private:
  std::map<std::size_t, ViewMean> by_gpu_;
  std::vector<std::size_t> working_;  // without the share, in some view
  bool given_ = false;
};

// With their names and their GPUs only. The GPUs of a file that names no host are taken to share one.
std::vector<HostUse> group_by_host(std::span<const WatchedGpu> gpus, std::span<const std::optional<GpuUse>> uses,
                                   std::span<const Recording> recordings);
// Fills in the rest, but for errors.
void sum_up(HostUse& host, std::span<const std::optional<GpuUse>> uses);

}  // namespace gpuwhy
