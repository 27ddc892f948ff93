#include "capture/doctor.hpp"

#include "base/format.hpp"
#include "capture/nvidia/cupti/counter_sampler.hpp"
#include "capture/nvidia/cupti/sampling_api.hpp"
#include "capture/probes.hpp"
#include "capture/run/injection.hpp"

namespace gpuwhy {
namespace {

struct Probed {
  std::vector<SourceCheck> checks;
  std::vector<DeviceInfo> gpus;
};

// `unsettled` is what fails if the helper is lost before it says more.
void run_probe(std::string_view job, SourceCheck unsettled, Probed& probed) {
  try {
    Helper helper({std::string(job)});
    for (record::Raw raw = helper.receive(); raw.type != Done::kType; raw = helper.receive()) {
      record::visit<record::Device>(raw, [&](const record::Device& device) { probed.gpus.push_back(device.info); });
      record::visit<probe::Checked>(raw, [&](const probe::Checked& checked) {
        (checked.settled ? probed.checks.emplace_back() : unsettled) = checked.check;
      });
    }
  } catch (const HelperLost& lost) {
    unsettled.detail = fmt::format("{} {}", unsettled.detail, lost.what());
    if (!lost.crashed() || unsettled.remedy.empty()) unsettled.remedy = lost.remedy();
    probed.checks.push_back(unsettled);
  }
}

SourceCheck no_counters(std::string gpu, const Error& error) {
  return {"counters", std::move(gpu), false, error.what(), error.remedy()};
}

SourceCheck check_counters(CounterSampler& sampler, const DeviceInfo& gpu) {
  const std::string label = probe::label_of(gpu);
  try {
    const CounterBurst burst = sampler.sample(gpu.uuid);
    sampler.release();
    if (burst.samples.empty())
      return {"counters", label, false, "a trial gave no samples", "try again when the host is less busy"};
    const CounterSample& sample = burst.samples.front();
    const sampler::Loading& cupti = sampler.cupti();
    return {"counters",
            label,
            true,
            fmt::format("{} gave {} of {}", cupti_as_subject(cupti.path, cupti.release, cupti.driver),
                        format_count(std::ssize(burst.samples), "sample"),
                        format_duration(static_cast<double>(sample.end - sample.start))),
            sampler.remedy_for(burst.gaps),
            burst.gaps};
  } catch (const CountersUnavailable& error) {
    return no_counters(label, error);
  }
}

}  // namespace

bool has_gpu() {
  Probed probed;
  run_probe(probe::kNvmlJob, {}, probed);
  return !probed.gpus.empty();
}

std::vector<SourceCheck> check_sources() {
  Probed probed;
  run_probe(probe::kNvmlJob, {"nvml", "", false, "NVML"}, probed);
  run_probe(probe::kTracingJob, {"tracing", "", false, "the CUDA driver"}, probed);
  const std::optional<run::Obstacle> obstacle = run::obstacle_to_injection();
  if (obstacle && probed.checks.back().works)
    probed.checks.back() = {"tracing", "", false, obstacle->cause, obstacle->remedy};
  if (probed.gpus.empty()) return probed.checks;
  try {
    CounterSampler sampler;
    for (const DeviceInfo& gpu : probed.gpus) probed.checks.push_back(check_counters(sampler, gpu));
  } catch (const CountersUnavailable& error) {
    probed.checks.push_back(no_counters("", error));
  }
  return probed.checks;
}

}  // namespace gpuwhy
