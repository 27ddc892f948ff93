// The cells of a row that tell of a GPU's health rather than its load.
#include <cctype>

#include "base/text.hpp"
#include "import/formats/telemetry/row.hpp"
#include "model/dcgm_fields.hpp"

namespace gpuwhy::telemetry {
namespace {

constexpr std::string_view kUnknownError = "Unknown Error";

// nvidia-smi has "Reset" in one place and "GPU Reset" in another, and may learn new words.
Recovery recovery_named(std::string_view cell) {
  const std::string words = lower(cell);
  if (words == "none") return Recovery::none;
  if (contains(words, "reboot")) return Recovery::reboot;
  if (contains(words, "p2p")) return Recovery::drain_p2p;
  if (!contains(words, "reset")) return Recovery::other;
  return contains(words, "drain") ? Recovery::drain_and_reset : Recovery::reset;
}

}  // namespace

bool Row::set_sign(const Column& column, std::string_view cell) {
  if (column.role() != Role::recovery) {
    const bool yes = equal_ignoring_case(cell, "yes");
    return (yes || equal_ignoring_case(cell, "no")) && store(column, yes ? 1 : 0, std::nullopt);
  }
  if (cell.empty() || std::isalpha(static_cast<unsigned char>(cell[0])) == 0) return false;
  const Recovery demand = recovery_named(cell);
  // "N/A" or an error message may stand where the word would.
  if (demand == Recovery::other && !contains(lower(cell), "recover")) return false;
  return store(column, static_cast<double>(demand), std::nullopt);
}

bool Row::store_sign(const Column& column, double value) {
  const std::uint32_t flag = column.meaning.flag;
  switch (column.role()) {
    case Role::remap_failure:
      remap_failed |= value != 0;
      break;
    case Role::recovery:
      if (value >= 1) recovery = recovery_numbered(static_cast<std::uint64_t>(value));
      break;
    case Role::recovery_flag:
      if (value != 0 && !recovery) recovery = static_cast<Recovery>(flag);
      break;
    case Role::xid:
      if (value >= dcgm::kCode.most) return false;
      xid = static_cast<int>(value);
      break;
    case Role::clock_event:
      if (value > 0) clock_events |= flag;
      break;
    default:
      if (flag != 0) xid_counts.push_back({static_cast<int>(flag), column.role() == Role::xid_window, value});
  }
  return true;
}

// NVML's words for NVML_ERROR_GPU_IS_LOST and NVML_ERROR_RESET_REQUIRED.
bool Row::note_failure(std::string_view cell) {
  for (const std::string_view words : {"GPU is lost", "GPU requires reset"}) {
    if (!contains(cell, words)) continue;
    failure = words;
    has_values_ = true;
    return true;
  }
  return false;
}

bool Row::note_unknown_error(std::string_view cell) {
  const bool says_so = contains(cell, kUnknownError);
  unknown_errors_ += says_so ? 1 : 0;
  return says_so;
}

// A sound card may say so of a field or two, but not of its load, its power and its heat alike.
void Row::weigh_unknown_errors() {
  if (unknown_errors_ > 2 && failure.empty() && !reading[Metric::gpu_util] && !reading[Metric::power_watts] &&
      !reading[Metric::temperature_c]) {
    failure = kUnknownError;
    has_values_ = true;
  }
}

}  // namespace gpuwhy::telemetry
