#include "import/formats.hpp"
#include "report_checks.hpp"

namespace gpuwhy::fuzz {
namespace {

void check_totals(const Recording& recording, const KernelTotals& totals) {
  require(totals.calls > 0 && totals.time_ns.value_or(0) >= 0, "calls and time are positive");
  require(totals.name < recording.names.size(), "a name is in the pool");
  require(totals.geometry == kNone || totals.geometry < recording.geometries.size(), "a geometry is in the table");
}

}  // namespace

void run(std::string_view bytes) {
  const ImportOptions options{.gpu = "mi300x"};
  Input input("fuzz", "", read_from(bytes), options);
  const Format& format = kAmdCountersFormat.detect(input.head()) ? kAmdCountersFormat : kNcuTextFormat;
  const Recording recording = finished(format.read(input));
  check_report(recording);
  for (const Gpu& gpu : recording.gpus) {
    for (const KernelTotals& totals : gpu.kernel_totals) check_totals(recording, totals);
  }
}

}  // namespace gpuwhy::fuzz
