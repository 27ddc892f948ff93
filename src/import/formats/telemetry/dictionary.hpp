// What each monitoring tool calls its columns. To read a new source, add rows to dictionary.cpp.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/reading.hpp"

namespace gpuwhy::telemetry {

// `common` holds the names that people's own scripts use, and backs up every other source.
enum class Source : std::uint8_t { common, nvidia_smi, nvidia_query, dmon, dcgm, rocm_smi, amd_smi, wandb };
inline constexpr std::size_t kSourceCount = 8;
constexpr bool is_amd(Source source) { return source == Source::rocm_smi || source == Source::amd_smi; }

enum class Role : std::uint8_t {
  metric,
  complement,  // 1 minus the metric
  free_memory,
  reserved_memory,
  used_of_total,  // "0.3/192.0 GB"
  part,           // adds to the metric
  throttle_flag,
  remap_failure,
  recovery,       // the driver's demand, as a word or by its number
  recovery_flag,  // whether it makes the demand in Meaning::flag
  xid,
  xid_total,    // of the code in Meaning::flag, which a label gives
  xid_window,   // likewise, but only those of the last minutes
  clock_event,  // polls of the last minutes with the throttle reason in Meaning::flag, which a label gives
  unused,       // only tells which tool wrote the log
  // The rest hold text.
  time,
  date,
  elapsed,
  index,
  uuid,
  pci,
  name,
  host,
  mig_id,
  partition,
  process,
};

struct Meaning {
  Role role = Role::metric;
  Metric metric = Metric::count_;
  std::uint32_t flag = 0;

  constexpr Meaning(Role what, Metric of = Metric::count_, std::uint32_t bit = 0) : role(what), metric(of), flag(bit) {}
  constexpr Meaning(Metric of) : metric(of) {}
};

struct Entry {
  Source source;
  Meaning meaning;
  std::string_view unit;  // unless the header or the cell states one
  // Separated by spaces, the preferred one first. Case and punctuation do not matter, and a unit may follow.
  // A name after "?" is too ordinary to show that a table is a GPU log.
  std::string_view names;
};

std::vector<Entry> dictionary();

}  // namespace gpuwhy::telemetry
