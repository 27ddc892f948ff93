#pragma once

#include <optional>
#include <span>
#include <string>

#include "analysis/job/throughput.hpp"
#include "analysis/report.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

struct AnalysisOptions {
  PeakOptions peaks;
  LimitOptions limits;
  std::optional<double> step_ms;  // the step time without a profiler
  std::optional<double> price_per_hour;
  std::optional<CounterBaseline> counter_baseline;
  std::optional<LayerBaseline> layer_baseline;
  ThroughputOptions throughput;
  std::optional<std::string> named_profile;  // the file of peaks.profiles, if the user chose it
  std::vector<std::string> command;          // that made the inputs
  bool matmul_only = false;
  bool keep_slices = false;
  bool keep_tracks = false;  // needs keep_slices
  std::optional<GroupBy> grouping;
  std::optional<std::string> range;  // only the work of the host ranges with this name
};

// One finished report from all the inputs: the ranks of a job, or several views of it.
Report analyze(std::span<const Recording> recordings, const AnalysisOptions& options);

}  // namespace gpuwhy
