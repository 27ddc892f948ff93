#include "analysis/compare/profile_notes.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace gpuwhy {

void describe_profiles(Report& report) {
  const auto gpu = std::find_if(report.gpus.begin(), report.gpus.end(),
                                [](const GpuReport& each) { return each.peaks.attainable && each.ledger; });
  if (gpu == report.gpus.end()) return;
  const Peaks& peaks = gpu->peaks;
  report.evidence += fmt::format("; savings assume the {} TFLOP/s and {} GB/s that bench peak found attainable",
                                 format_number(peaks.good_tflops(peaks.reference)), format_number(peaks.good_gbps()));
  if (!peaks.attainable->below_norm) return;
  report.warnings.add(WarningId::doubtful_baseline,
                      "{} comes from a card that was under its model's norm, so savings may be understated. Run gpuwhy "
                      "bench peak again, or pass --no-profile.",
                      peaks.attainable->file);
}

}  // namespace gpuwhy
