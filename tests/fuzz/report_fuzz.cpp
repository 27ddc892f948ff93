// A file of any format, from its bytes to a report. Its seeds are the timelines and summaries.
#include "analysis/analyze.hpp"
#include "import/import.hpp"
#include "timeline_checks.hpp"

namespace gpuwhy::fuzz {
namespace {

void check_report(const Recording& recording) {
  const Report report = analyze({&recording, 1}, {});
  for (const GpuReport& gpu : report.gpus) {
    if (!gpu.timeline) continue;
    require(gpu.ledger && gpu.ledger->total() == gpu.timeline->window_ns, "the ledger adds up to its window");
    for (const Line line : kLines) require((*gpu.ledger)[line] >= 0, "no line is negative");
  }
  for (const Finding& finding : report.findings) {
    require(finding.saving.share >= 0 && finding.saving.share <= 1, "a saving is a share of the window");
  }
}

}  // namespace

void run(std::string_view bytes) {
  const Recording recording = import_bytes("fuzz", bytes, {});
  check_timeline(recording);
  check_report(recording);
}

}  // namespace gpuwhy::fuzz
