#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/formats.hpp"
#include "import/formats/run/startup.hpp"
#include "import/formats/run/timelines.hpp"
#include "record/convert.hpp"
#include "record/frame.hpp"

namespace gpuwhy {
namespace {

using run_import::Contents;

void conclude_readings(Contents& contents) {
  ReadingDoubts doubts;
  for (auto& [gpu, check] : contents.checks) conclude(check, contents.recording.gpus[gpu], doubts);
  contents.recording.warnings.append(doubts.warnings());
}

// Samples outside the traced stretches have no kernels to go to, and readings from before them describe start-up.
void keep_to_traced(Contents& contents) {
  constexpr std::int64_t kLeastReadings = 2;
  std::vector<Gpu>& gpus = contents.recording.gpus;
  std::vector<TelemetrySeries> later(gpus.size());
  std::vector<ReadingCheck> checks(gpus.size());  // their doubts were counted with all the readings
  for (const record::Telemetry& telemetry : contents.readings) {
    const std::vector<Interval>& traced = gpus[telemetry.gpu].traced;
    if (!traced.empty() && telemetry.time.ns >= traced[0].start)
      checks[telemetry.gpu].add(record::reading_of(telemetry), later[telemetry.gpu]);
  }
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const std::vector<Interval>& traced = gpus[i].traced;
    if (traced.empty()) continue;
    checks[i].finish(later[i]);
    if (later[i].count() >= kLeastReadings) gpus[i].telemetry = std::move(later[i]);
    std::erase_if(gpus[i].untraced_counters,
                  [&](const CounterSample& sample) { return sample.start < traced[0].start; });
    std::erase_if(gpus[i].counters, [&](const CounterSample& sample) {
      const auto stretch = std::ranges::partition_point(traced, [&](Interval at) { return at.end < sample.end; });
      return stretch == traced.end() || sample.start < stretch->start;
    });
  }
}

// Where the program's kernels were seen, the node's other GPUs belong to someone else.
void keep_used_gpus(std::vector<Gpu>& gpus) {
  const bool traced = std::ranges::any_of(gpus, [](const Gpu& gpu) { return !gpu.events.empty(); });
  std::erase_if(gpus, [&](const Gpu& gpu) { return traced ? gpu.events.empty() : gpu.telemetry.empty(); });
}

// A launcher inside the wrapper, such as torchrun, knows the job better than the one that started the wrapper.
void place_in_job(Contents& contents) {
  record::Placement placement = contents.start.placement;
  for (const record::Process& process : contents.processes) {
    if (process.placement.world_size) placement.world_size = process.placement.world_size;
    if (placement.job.empty()) placement.job = process.placement.job;
  }
  Recording& recording = contents.recording;
  recording.job = placement.job;
  recording.world_size = placement.world_size;
  if (recording.gpus.size() == 1 && !recording.gpus[0].rank) recording.gpus[0].rank = placement.rank;
}

Recording read(Input& input) {
  Contents contents = run_import::read_contents(input);
  conclude_readings(contents);
  const std::optional<Nanoseconds> startup =
      contents.start.keep_startup ? std::nullopt : run_import::end_of_startup(contents);
  run_import::build_timelines(contents, startup.value_or(0));
  keep_to_traced(contents);

  Recording& recording = contents.recording;
  if (startup) {
    recording.warnings.add(WarningId::unused_data,
                           "the first {} were left out as start-up; gpuwhy run --delay 0 keeps them",
                           format_duration(static_cast<double>(*startup - contents.start.time.ns)));
  }
  recording.kind = SourceKind::run;
  keep_used_gpus(recording.gpus);
  if (recording.gpus.empty()) {
    throw Error(input.name() + " holds nothing from a GPU",
                recording.warnings.empty() ? "run gpuwhy doctor on that host" : join(recording.warnings.texts(), "\n"));
  }
  place_in_job(contents);
  const auto sampled = [](const Gpu& gpu) { return !gpu.counters.empty(); };
  if (!contents.processes.empty() && std::ranges::none_of(recording.gpus, sampled)) {
    recording.learn_more = contents.start.without_counters
                               ? "For measured counters, leave out --no-counters."
                               : "For measured counters, see the warnings and run gpuwhy doctor on that host.";
  }
  return std::move(recording);
}

bool detect(std::string_view head) { return head.starts_with(record::kMagic); }

}  // namespace

const Format kRunRecording{"gpuwhy recording", detect, read};

}  // namespace gpuwhy
