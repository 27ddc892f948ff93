#include "import/formats.hpp"

#include "import/refusals.hpp"

namespace gpuwhy {
namespace {

// The first match wins, so formats with a magic number come first and the loosest text formats last.
const std::vector<Format> kFormats{
    kRunRecording,
    kSqliteFormat,
    kXplaneFormat,
    kJaxTrace,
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

const Format& format_of(const Input& input) {
  refuse_unreadable(input);
  for (const Format& format : kFormats) {
    if (format.detect(input.head())) return format;
  }
  if (input.options().columns.empty()) refuse_foreign(input);
  return kHeaderlessLog;
}

}  // namespace gpuwhy
