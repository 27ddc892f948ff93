// What a reader should know before trusting a result: whatever was skipped, lost, assumed or not applied.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/named_enum.hpp"

namespace gpuwhy {

// An id names a kind that a script would act on, so related messages share one. The names are public.
GPUWHY_NAMED_ENUM(WarningId, cut_off, damaged_data, long_window, skipped_rows, skipped_files, duplicate_input,
                  unused_data, missing_data, limit_reached, ambiguous_gpus, ambiguous_values, unreliable_times,
                  unknown_gpu, gpu_fault, shared_gpu, not_traced, no_telemetry, missing_counters, uncertain_counters,
                  tracer_overhead, above_peak, precision, unexplained_stall, no_throughput, flag_not_applied,
                  incomplete_job, unlike_runs, uncertain_steps, doubtful_baseline, no_price, not_measured,
                  server_warning, sick_gpu, held_clock, no_labels, estimated_shapes, impossible_values, other);
WarningId parse_warning_id(std::string_view name);  // `other` if it is none of them

struct Warning {
  WarningId id = WarningId::other;
  std::string text;  // for people; code looks only at the id

  auto operator<=>(const Warning&) const = default;
};

// In the order in which they arose. Adding one that is already there does nothing.
struct Warnings : std::vector<Warning> {
  void add(Warning warning);
  template <typename... Args>
  void add(WarningId id, fmt::format_string<Args...> text, Args&&... args) {
    add({id, fmt::format(text, std::forward<Args>(args)...)});
  }
  // Puts a count such as "3 events" for the {} in `text`. A count of 0 adds nothing.
  void add_count(WarningId id, std::string_view text, std::int64_t count, std::string_view noun);
  void append(const Warnings& others);

  std::vector<std::string> texts() const;
  std::vector<std::string_view> ids() const;
};

}  // namespace gpuwhy
