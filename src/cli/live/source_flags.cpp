#include "cli/live/source_flags.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "cli/flags/report_flags.hpp"
#include "import/import.hpp"

namespace gpuwhy {
namespace {

constexpr double kShortestLiveInterval = 0.2;  // twice the period of the driver's counters
constexpr double kShortestReplayInterval = 0.01;
constexpr double kLongestInterval = 3600;
constexpr double kHighestSpeed = 1e5;
constexpr double kLatestStart = 1e9;

void require_within(std::string_view flag, double value, double low, double high) {
  if (value >= low && value <= high) return;
  throw Error(fmt::format("{} cannot be {}", flag, value), fmt::format("give a number from {} to {}", low, high));
}

}  // namespace

void SourceFlags::add_to(std::vector<Option>& options) {
  options.push_back({"--interval", "SECONDS", "Time between samples (default 1)", &interval_seconds});
  options.push_back(
      {"--replay", "FILE", "Play a recording or a telemetry log, looping, in place of the GPUs", &replay});
  options.push_back({"--speed", "FACTOR", "Replay this many times as fast", &speed});
  options.push_back({"--from", "SECONDS", "Start the replay this far in", &from_seconds, false, true});
  options.push_back(columns_option(columns));
  options.push_back(gpu_option(gpu));
  add_limit_options(options, limits);
  options.push_back({"--proc", "FOLDER", "Where the host's /proc is, in a container", &proc});
}

Nanoseconds SourceFlags::interval() const {
  const double seconds = interval_seconds.value_or(1);
  require_within("--interval", seconds, replay ? kShortestReplayInterval : kShortestLiveInterval, kLongestInterval);
  return std::llround(seconds * kSecond);
}

LiveSource SourceFlags::open(DriverOptions options) const {
  const Nanoseconds period = interval();
  if (replay) {
    require_within("--speed", speed.value_or(1), 0, kHighestSpeed);
    require_within("--from", from_seconds.value_or(0), 0, kLatestStart);
    const ReplayOptions playing{speed.value_or(1), std::llround(from_seconds.value_or(0) * kSecond),
                                gpu ? &device_by_id(*gpu) : nullptr, limits.power_limit_watts,
                                limits.max_temperature_c};
    return replay_source(*replay, import_paths({*replay}, {.columns = column_names(columns), .gpu = gpu}), period,
                         playing);
  }
  if (columns || gpu || limits.power_limit_watts || limits.max_temperature_c) {
    throw Error("--columns, --gpu, --power-limit and --max-temp describe a replayed log", "add --replay FILE");
  }
  if (speed || from_seconds) throw Error("--speed and --from apply to a replay", "add --replay FILE");
  if (proc) options.proc = *proc;
  try {
    return driver_source(period, options);
  } catch (const Error& error) {
    throw Error(error.what(), error.remedy() + "\nwithout a GPU, --replay FILE plays a recording or a telemetry log",
                error.code());
  }
}

}  // namespace gpuwhy
