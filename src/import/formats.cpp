#include "import/formats/telemetry/formats.hpp"

#include "import/core/format.hpp"
#include "import/formats/ncu/ncu.hpp"
#include "import/formats/nsys/stats.hpp"
#include "import/formats/pytorch/trace.hpp"
#include "import/formats/rocprof/agents.hpp"
#include "import/formats/rocprof/counter_csv.hpp"
#include "import/formats/rocprof/trace_csv.hpp"
#include "import/formats/run/run.hpp"
#include "import/formats/sqlite/sqlite.hpp"
#include "import/formats/xid/kernel_log.hpp"

namespace gpuwhy {
namespace {

// The first match wins, so formats with a magic number come first and the loosest text formats last.
const std::vector<Format> kFormats{
    run_recording_format(),
    kSqliteFormat,
    kPytorchTrace,
    kNcuFormat,
    kAmdCountersFormat,
    kAmdMachineFormat,
    kAmdKernelTraceFormat,
    kAmdOtherTraceFormat,
    kAmdStatsFormat,
    kNsysTraceFormat,
    kNsysSummaryFormat,
    kNsysOtherFormat,
    kNcuTextFormat,
    kXidLog,
    kNvidiaSmiXml,
    kPrometheusText,
    kJsonLog,
    kAmdSmiBoxes,
    kListing,
    kDelimitedLog,
    kAlignedLog,
    kNvidiaSmiBoxes,
    kRocmListing,
    kKernelLog,
    kHeaderlessLog,
    // Claims any long JSON object, so it stays last.
    kPytorchTraceWithLongHeader,
};

}  // namespace

const Format* detect_format(std::string_view head) {
  for (const Format& format : kFormats) {
    if (format.detect(head)) return &format;
  }
  return nullptr;
}

std::vector<Recording> one(Recording recording) {
  std::vector<Recording> recordings;
  recordings.push_back(std::move(recording));
  return recordings;
}

}  // namespace gpuwhy
