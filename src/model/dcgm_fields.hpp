// dcgm-exporter's metrics, which the importer reads, `serve --dcgm-names` writes and `fleet` queries.
#pragma once

#include <algorithm>
#include <string_view>

#include "model/reading.hpp"

namespace gpuwhy::dcgm {

// Of a metric up to version 4.8. From 4.9 on, its values are in our own units and its name ends in `suffix`.
struct Unit {
  std::string_view symbol;
  double scale = 1;  // what one of our units reads as
  double most = 0;   // anything higher is a sentinel for "no value"
  std::string_view suffix;
};
inline constexpr Unit kPercent{"%", 100, 100, "_RATIO"};
inline constexpr Unit kRatio{"ratio", 1, 2, "_RATIO"};
inline constexpr Unit kWatts{"W", 1, 1e4, "_WATTS"};
inline constexpr Unit kMebibytes{"MiB", 0x1p-20, 1e7, "_BYTES"};
inline constexpr Unit kCode{"", 1, 1e4, ""};

struct Field {
  Metric metric;
  Unit unit;
  std::string_view name;     // up to 4.8
  std::string_view renamed;  // from 4.9, less the suffix; empty if that is the same
  std::string_view others;   // only read: dcgmi's tag, the name before 2.0, and fields that can stand in
  std::string_view help;     // empty if `serve` does not write it
};

// clang-format off
// Of the board: dcgm-exporter repeats them on each MIG instance.
inline constexpr Field kBoardFields[] = {
  {Metric::sm_clock_mhz, {"MHz"}, "DCGM_FI_DEV_SM_CLOCK", "", "SMCLK dcgm_sm_clock", "SM clock, in MHz."},
  {Metric::memory_clock_mhz, {"MHz"}, "DCGM_FI_DEV_MEM_CLOCK", "DCGM_FI_DEV_MEMORY_CLOCK", "MMCLK dcgm_memory_clock", "Memory clock, in MHz."},
  {Metric::temperature_c, {"C"}, "DCGM_FI_DEV_GPU_TEMP", "", "TMPTR dcgm_gpu_temp", "Temperature of the GPU die, in degrees Celsius."},
  {Metric::power_watts, kWatts, "DCGM_FI_DEV_POWER_USAGE", "DCGM_FI_DEV_BOARD_POWER", "dcgm_power_usage POWINST DCGM_FI_DEV_POWER_USAGE_INSTANT DCGM_FI_DEV_BOARD_POWER_RAW", "Power drawn by the board, in watts."},
  {Metric::power_limit_watts, kWatts, "DCGM_FI_DEV_ENFORCED_POWER_LIMIT", "DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED", "EPLMT", "The enforced power limit, in watts."},
};
// Of a whole GPU, or of one MIG instance.
inline constexpr Field kPartFields[] = {
  {Metric::gpu_util, kPercent, "DCGM_FI_DEV_GPU_UTIL", "", "GPUTL dcgm_gpu_utilization", "Time in which any kernel ran, in percent."},
  {Metric::memory_util, kPercent, "DCGM_FI_DEV_MEM_COPY_UTIL", "DCGM_FI_DEV_MEMORY_UTIL", "MCUTL dcgm_mem_copy_utilization", "Time with memory traffic, in percent."},
  {Metric::encoder_util, kPercent, "DCGM_FI_DEV_ENC_UTIL", "", "ECUTL", "Time in which the video encoder worked, in percent."},
  {Metric::decoder_util, kPercent, "DCGM_FI_DEV_DEC_UTIL", "", "DCUTL", "Time in which the video decoder worked, in percent."},
  {Metric::memory_used_bytes, kMebibytes, "DCGM_FI_DEV_FB_USED", "", "FBUSD dcgm_fb_used", "GPU memory in use, in MiB."},
  {Metric::memory_total_bytes, kMebibytes, "DCGM_FI_DEV_FB_TOTAL", "DCGM_FI_DEV_FB_CAPACITY", "FBTTL", "GPU memory fitted, in MiB."},
  {Metric::engine_active, kRatio, "DCGM_FI_PROF_GR_ENGINE_ACTIVE", "DCGM_FI_PROF_GR_ENGINE_UTIL", "GRACT", "Share of time with any work."},
  {Metric::sm_active, kRatio, "DCGM_FI_PROF_SM_ACTIVE", "DCGM_FI_PROF_SM_UTIL", "SMACT", "Share of time in which the average SM had work."},
  {Metric::sm_occupancy, kRatio, "DCGM_FI_PROF_SM_OCCUPANCY", "", "SMOCC", "Share of the warp slots that were filled."},
  {Metric::tensor_active, kRatio, "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", "DCGM_FI_PROF_TENSOR_UTIL", "TENSO", "Share of cycles in which tensor cores worked."},
  {Metric::dram_active, kRatio, "DCGM_FI_PROF_DRAM_ACTIVE", "DCGM_FI_PROF_DRAM_UTIL", "DRAMA", "Share of peak memory bandwidth."},
  {Metric::fp64_active, kRatio, "DCGM_FI_PROF_PIPE_FP64_ACTIVE", "DCGM_FI_PROF_FP64_UTIL", "FP64A", "Share of cycles in which the FP64 pipes worked."},
  {Metric::fp32_active, kRatio, "DCGM_FI_PROF_PIPE_FP32_ACTIVE", "DCGM_FI_PROF_FP32_UTIL", "FP32A", "Share of cycles in which the FP32 pipes worked."},
  {Metric::fp16_active, kRatio, "DCGM_FI_PROF_PIPE_FP16_ACTIVE", "DCGM_FI_PROF_FP16_UTIL", "FP16A", "Share of cycles in which the FP16 pipes worked."},
};
// These are not a value of a Reading as it stands. `metric` is the one that they bear on, if any.
inline constexpr Field kFreeMemory{Metric::memory_used_bytes, kMebibytes, "DCGM_FI_DEV_FB_FREE", "", "FBFRE dcgm_fb_free", "GPU memory not in use, in MiB."};
inline constexpr Field kEnergy{Metric::energy_joules, {"mJ", 1000}, "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "", "TOTEC", "Energy drawn, in millijoules."};
inline constexpr Field kRequestedLimit{Metric::power_limit_watts, kWatts, "DCGM_FI_DEV_POWER_MGMT_LIMIT", "DCGM_FI_DEV_BOARD_POWER_LIMIT_REQUESTED", "PMLMT", ""};
inline constexpr Field kXid{Metric::count_, kCode, "DCGM_FI_DEV_XID_ERRORS", "DCGM_FI_DEV_XID_ERROR", "XIDER dcgm_xid_errors", "The code of the latest Xid error."};
inline constexpr Field kRemapFailure{Metric::uncorrected_memory_errors, kCode, "DCGM_FI_DEV_ROW_REMAP_FAILURE", "DCGM_FI_DEV_ROW_REMAP_FAILED", "", ""};
inline constexpr Field kRemapPending{Metric::count_, kCode, "DCGM_FI_DEV_ROW_REMAP_PENDING", "", "", ""};
inline constexpr Field kRecovery{Metric::count_, kCode, "DCGM_FI_DEV_GET_GPU_RECOVERY_ACTION", "DCGM_FI_DEV_GPU_RECOVERY_ACTION", "", ""};

// The exporter's own counts, with a series for each value of the label "xid".
inline constexpr std::string_view kXidsInWindow = "DCGM_EXP_XID_ERRORS_COUNT";
inline constexpr std::string_view kXidsInAll = "DCGM_EXP_XID_ERRORS_TOTAL";

// Running totals of the time for which the clock was held down, the preferred one first.
struct ThrottleCounter {
  Metric metric;
  bool in_ns;  // or else in seconds
  std::string_view name;
};
inline constexpr ThrottleCounter kThrottleCounters[] = {
  {Metric::power_throttled_seconds, true, "DCGM_FI_DEV_POWER_VIOLATION"},
  {Metric::power_throttled_seconds, false, "DCGM_FI_DEV_GPU_POWER_THROTTLE_SECONDS_TOTAL"},
  {Metric::power_throttled_seconds, true, "DCGM_FI_DEV_CLOCKS_EVENT_REASON_SW_POWER_CAP_NS"},
  {Metric::thermal_throttled_seconds, true, "DCGM_FI_DEV_THERMAL_VIOLATION"},
  {Metric::thermal_throttled_seconds, false, "DCGM_FI_DEV_GPU_THERMAL_THROTTLE_SECONDS_TOTAL"},
  {Metric::thermal_throttled_seconds, true, "DCGM_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN_NS"},
  {Metric::hardware_thermal_seconds, true, "DCGM_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN_NS"},
  {Metric::power_brake_seconds, true, "DCGM_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN_NS"},
};
// clang-format on

// `metric` must be in one of the two lists.
consteval const Field& field(Metric metric) {
  const Field* of_board = std::ranges::find(kBoardFields, metric, &Field::metric);
  return of_board != std::end(kBoardFields) ? *of_board : *std::ranges::find(kPartFields, metric, &Field::metric);
}

}  // namespace gpuwhy::dcgm
