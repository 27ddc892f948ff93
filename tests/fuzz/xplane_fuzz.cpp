// JAX's profiles in both forms, with the HLO and what is counted from it.
#include "import/formats.hpp"
#include "report_checks.hpp"

void gpuwhy::fuzz::run(std::string_view bytes) {
  const ImportOptions options;
  Input input("fuzz", "", read_from(bytes), options);
  const Recording recording = finished((kJaxTrace.detect(input.head()) ? kJaxTrace : kXplaneFormat).read(input));
  check_report(recording);
  for (const Gpu& gpu : recording.gpus) {
    for (const Index label : gpu.labels) {
      require(points_into(label, recording.hosts[gpu.host].ranges.size()), "an event's label exists");
    }
  }
  for (const auto& [inputs, work] : recording.stated) {
    require(work.flops.value_or(1) > 0 && work.bytes.value_or(1) > 0, "work that is stated is some");
  }
}
