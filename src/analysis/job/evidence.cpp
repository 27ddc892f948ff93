#include "analysis/job/evidence.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

struct Sources {
  bool times = false;
  bool shapes = false;
  bool geometry = false;
  bool counters = false;
  bool sampled = false;  // counters were, if not for any kernel in the window
  bool telemetry = false;
  bool errors = false;
  bool amd = false;
  bool lines = false;
  double graphed_ns = 0;  // without labels
  double busy_ns = 0;
};

Sources sources_of(std::span<const Recording> recordings, std::span<const Account> accounts) {
  Sources sources;
  for (const Recording& recording : recordings) sources.errors = sources.errors || !recording.xids.empty();
  for (const Account& account : accounts) {
    const Timeline& timeline = account.timeline;
    sources.telemetry = sources.telemetry || !timeline.gpu().telemetry.empty();
    sources.sampled = sources.sampled || !timeline.gpu().counters.empty();
    sources.lines = sources.lines || !timeline.recording().frames.empty();
    sources.amd = sources.amd || timeline.gpu().device.vendor == Vendor::amd;
    sources.busy_ns += static_cast<double>(account.sweep.busy_ns());
    for (Index i = 0; i < timeline.size(); ++i)
      sources.graphed_ns +=
          timeline.from_graph(timeline[i]) && !timeline.has_label(timeline[i]) ? account.sweep.own_ns[i] : 0;
    for (const Work& work : account.works()) {
      sources.times = sources.times || work.time_ns() > 0;
      sources.shapes = sources.shapes || work.has_shapes();
      sources.geometry = sources.geometry || work.parts[0].geometry != kNone;
      sources.counters = sources.counters || work.parts[0].counters.has_value();
    }
  }
  return sources;
}

std::string list_of(const Sources& sources) {
  std::vector<std::string> parts;
  if (sources.times) parts.emplace_back(sources.shapes || sources.counters ? "kernel times" : "kernel times and names");
  if (sources.shapes) parts.emplace_back("operator shapes");
  if (sources.lines) parts.emplace_back("call stacks");
  if (sources.geometry && !sources.shapes && !sources.counters) parts.emplace_back("launch geometry");
  if (sources.counters) parts.emplace_back("hardware counters");
  if (sources.telemetry) parts.emplace_back("telemetry");
  if (sources.errors) parts.emplace_back("Xid events");
  if (parts.size() < 2) return join(parts, "");
  const std::string last = parts.back();
  parts.pop_back();
  return join(parts, ", ") + " and " + last;
}

std::string advice_for(const Sources& sources) {
  const std::string counters = sources.amd ? "For measured counters: rocprofv3 --pmc (docs/counters.md)"
                                           : "For measured counters: gpuwhy run -- python train.py";
  if (!sources.counters && 2 * sources.graphed_ns > sources.busy_ns) {
    return "Kernels inside CUDA graphs have no shapes, so also name a trace of their capture (docs/serving.md). " +
           counters;
  }
  if (sources.times && !sources.shapes) {
    return "For operators and shapes: with torch.profiler.profile(record_shapes=True) as p: step(); then "
           "p.export_chrome_trace(\"trace.json.gz\")." +
           (sources.counters ? "" : " " + counters);
  }
  return sources.counters || sources.sampled ? "" : counters;
}

template <typename Test>
bool any_use(const Report& report, const Test& test) {
  return std::ranges::any_of(report.gpus, [&](const GpuReport& gpu) { return gpu.use && test(*gpu.use); });
}

std::string log_evidence(const Report& report) {
  if (report.hosts.empty()) return "the kernel's log";
  if (any_use(report, [](const GpuUse& use) { return use.saturation.evidence == Evidence::measured; })) {
    return "sampled counters of the whole GPU";
  }
  const bool inferred = any_use(report, [](const GpuUse& use) { return use.saturation.value.has_value(); });
  return inferred ? "a log of power and heat" : "a monitoring log";
}

std::string log_learn_more(const Report& report) {
  if (report.hosts.empty()) return "To see the load when an error struck, name a monitoring log beside this one";
  if (any_use(report,
              [](const GpuUse& use) { return use.mean[Metric::power_watts] && !is_reliable(use.saturation); })) {
    return "For saturation, name the card with --gpu, or give --power-limit and --max-temp";
  }
  if (any_use(report, [](const GpuUse& use) { return !is_reliable(use.saturation); })) {
    return "For saturation, log power and its limit too. For kernels: gpuwhy run -- COMMAND";
  }
  if (any_use(report, [](const GpuUse& use) { return !use.utilization && !use.mig_instances.empty(); })) {
    return "Under MIG only counters show utilization: dcgmi dmon -e 1001,1002,1004,1005";
  }
  return report.gpus.front().device.vendor == Vendor::amd ? "For kernels: rocprofv3 --kernel-trace -- COMMAND"
                                                          : "For kernels: gpuwhy run -- COMMAND";
}

}  // namespace

bool only_logs(const Report& report) {
  return std::ranges::all_of(report.gpus, [](const GpuReport& gpu) { return !gpu.has_work(); });
}

EvidenceNotes evidence_of(std::span<const Recording> recordings, const Job& job, const Report& report) {
  const Sources sources = sources_of(recordings, job.gpus);
  EvidenceNotes notes = only_logs(report) ? EvidenceNotes{log_evidence(report), log_learn_more(report)}
                                          : EvidenceNotes{list_of(sources), advice_for(sources)};
  for (const Recording& recording : recordings) {
    // What the agent could not tell of a program, no PyTorch trace would.
    const bool labelled = recording.kind == SourceKind::run && !recording.frames.empty() &&
                          (sources.shapes || recording.framework != Framework::pytorch);
    if (labelled || (!sources.shapes && !recording.learn_more.empty())) notes.learn_more = recording.learn_more;
  }
  return notes;
}

}  // namespace gpuwhy
