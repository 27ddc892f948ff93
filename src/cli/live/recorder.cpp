#include "cli/live/recorder.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "capture/clock.hpp"
#include "record/convert.hpp"

namespace gpuwhy {

LiveRecorder::LiveRecorder(const std::string& path, const LiveNode& node) : writer_(path) {
  writer_.add(record::start_record());
  for (std::uint32_t i = 0; i < node.gpus.size(); ++i) writer_.add(record::Device{i, node.gpus[i].device});
  for (const Warning& warning : node.warnings) writer_.note(warning.id, warning.text);
}

void LiveRecorder::add(std::size_t gpu, const GpuSample& sample) {
  const auto index = static_cast<std::uint32_t>(gpu);
  for (const int code : sample.xids) writer_.add(record::Xid{index, {*sample.reading.time}, code});
  if (!sample.lost) writer_.add(record::telemetry_of(index, sample.reading));
  if (sample.lost) writer_.note(WarningId::gpu_fault, fmt::format("GPU {} fell off the bus or needed a reset", gpu));
  if (!sample.mig.empty()) writer_.note(WarningId::unused_data, "MIG instances were not recorded, only their boards");
  writer_.flush();
}

void LiveRecorder::check() const {
  if (const std::string failure = writer_.failure(); !failure.empty()) {
    throw Error(fmt::format("the recording {} stops early: {}", writer_.path(), failure),
                "free some space; what was written can be read");
  }
}

void LiveRecorder::finish() {
  writer_.add(record::End{{wall_time()}});
  writer_.flush();
  check();
}

}  // namespace gpuwhy
