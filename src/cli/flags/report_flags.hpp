// The flags and the last steps that every command with a report shares.
#pragma once

#include <cstdio>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/analyze.hpp"
#include "cli/command.hpp"
#include "cli/flags/model_flags.hpp"
#include "cli/flags/profiles.hpp"
#include "import/import.hpp"

namespace gpuwhy {

// The flags that describe an input, which a replay takes too.
Option gpu_option(std::optional<std::string>& gpu);
Option columns_option(std::optional<std::string>& columns);
void add_limit_options(std::vector<Option>& options, LimitOptions& limits);
std::vector<std::string> column_names(const std::optional<std::string>& columns);

// How inputs are read and judged.
struct AnalysisFlags {
  std::optional<std::string> gpu;
  std::optional<std::string> precision;
  std::optional<double> peak_tflops;
  std::optional<double> peak_gbps;
  std::optional<std::string> columns;

  void add_to(std::vector<Option>& options);
  // Throws Error for a bad value, so call it before any long work.
  AnalysisOptions options() const;
  // With a progress bar.
  std::vector<Recording> read(const std::vector<std::string>& paths, ImportOptions options = {}) const;
};

// Those, and what is shown. Each command has its own --json: a flag, or a file for `run`.
struct ReportFlags {
  AnalysisFlags analysis;
  std::optional<double> step_ms;
  std::optional<std::string> baseline;
  std::optional<CounterBaseline> counter_baseline;  // read from that file
  std::optional<LayerBaseline> layer_baseline;      // or this, if it comes from `bench transformer`
  ProfileFlags profile;
  std::vector<Attainable> profiles;
  bool matmul_only = false;
  bool kernels = false;
  std::optional<std::string> by;
  std::optional<std::string> range;
  std::optional<std::string> html;
  std::optional<std::string> perfetto;
  ThroughputFlags throughput;
  ThroughputOptions prepared;
  LimitOptions limits;
  std::optional<double> price_per_hour;
  std::vector<std::string> command;  // of `run`

  void add_to(std::vector<Option>& options);
  // Checks the flags and reads the files that they name. Call it before any long work. Throws Error.
  void prepare();
  // Analyses, and prints the warnings on stderr.
  Report make_report(std::span<const Recording> recordings) const;
  // Each if its flag names a file.
  void write_page(const Report& report) const;
  void write_timeline(const Report& report) const;
  // For a terminal, as wide and as coloured as `stream` allows.
  std::string render(const Report& report, std::FILE* stream) const;
};

}  // namespace gpuwhy
