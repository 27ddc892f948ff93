#include <algorithm>

#include "analysis/compare/baselines.hpp"
#include "base/format.hpp"

namespace gpuwhy {

ProfileNotes profile_notes(std::span<const GpuReport> gpus, const std::optional<std::string>& named_profile) {
  ProfileNotes notes;
  if (named_profile &&
      std::ranges::none_of(gpus, [](const GpuReport& each) { return each.peaks.attainable.has_value(); })) {
    notes.warnings.add(WarningId::flag_not_applied, "{} was measured on another GPU model, so it was not used.",
                       *named_profile);
  }
  const auto gpu =
      std::ranges::find_if(gpus, [](const GpuReport& each) { return each.peaks.attainable && each.ledger; });
  if (gpu == gpus.end()) return notes;
  const Peaks& peaks = gpu->peaks;
  notes.evidence = fmt::format("; savings assume the {} TFLOP/s and {} GB/s that bench peak found attainable",
                               format_number(peaks.good_tflops(peaks.reference)), format_number(peaks.good_gbps()));
  if (!peaks.attainable->below_norm) return notes;
  notes.warnings.add(WarningId::doubtful_baseline,
                     "{} comes from a card that was under its model's norm, so savings may be understated. Run gpuwhy "
                     "bench peak again, or pass --no-profile.",
                     peaks.attainable->file);
  return notes;
}

}  // namespace gpuwhy
