#include <cmath>

#include "fuzz.hpp"
#include "import/formats.hpp"

namespace gpuwhy::fuzz {
namespace {

void check_totals(const Recording& recording, const KernelTotals& totals) {
  require(totals.calls > 0 && totals.time_ns.value_or(0) >= 0, "calls and time are positive");
  require(totals.name < recording.names.size(), "a name is in the pool");
  require(totals.geometry == kNone || totals.geometry < recording.geometries.size(), "a geometry is in the table");
  const KernelCounters c = totals.counters.value_or(KernelCounters{});
  for (const auto& value : {c.sm_active, c.tensor_active, c.dram_active, c.clock_mhz, c.active_lanes, c.sector_use,
                            c.occupancy, c.flops, c.dram_bytes}) {
    require(!value || (std::isfinite(*value) && *value >= 0), "a counter is finite and not negative");
  }
}

}  // namespace

void run(std::string_view bytes) {
  const ImportOptions options{.gpu = "mi300x"};
  Input input("fuzz", "", read_from(bytes), options);
  const Format& format = kAmdCountersFormat.detect(input.head()) ? kAmdCountersFormat : kNcuTextFormat;
  const Recording recording = format.read(input);
  for (const Gpu& gpu : recording.gpus) {
    for (const KernelTotals& totals : gpu.kernel_totals) check_totals(recording, totals);
  }
}

}  // namespace gpuwhy::fuzz
