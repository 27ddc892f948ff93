// JAX's profiles in both forms, with the HLO and what is counted from it.
#include "import/formats.hpp"
#include "timeline_checks.hpp"

void gpuwhy::fuzz::run(std::string_view bytes) {
  const ImportOptions options;
  Input input("fuzz", "", read_from(bytes), options);
  const Recording recording = (kJaxTrace.detect(input.head()) ? kJaxTrace : kXplaneFormat).read(input);
  check_timeline(recording);
  for (const Gpu& gpu : recording.gpus) {
    require(gpu.labels.empty() || gpu.labels.size() == gpu.events.size(), "labels lie beside the events");
    for (const Index label : gpu.labels) {
      require(points_into(label, recording.hosts[gpu.host].ranges.size()), "an event's label exists");
    }
    for (const GpuEvent& event : gpu.events) {
      require(points_into(event.collective, recording.collectives.size()), "an event's collective exists");
    }
  }
  for (const auto& [inputs, work] : recording.stated) {
    require(work.flops.value_or(1) > 0 && work.bytes.value_or(1) > 0, "work that is stated is some");
  }
}
