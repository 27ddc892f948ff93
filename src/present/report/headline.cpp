#include <algorithm>
#include <map>
#include <set>

#include "analysis/load/hosts.hpp"
#include "base/text.hpp"
#include "model/weighted_mean.hpp"
#include "present/report/sections.hpp"

namespace gpuwhy {
namespace {

// A generic name, or --gpu, leaves the reader unsure which peaks apply.
std::string name_text(const GpuReport& gpu) {
  if (gpu.name.empty()) return "Unnamed GPU";
  const DeviceSpec* spec = gpu.peaks.spec;
  const bool plain = spec == nullptr || spec->name == gpu.name || identify_device({.name = gpu.name}) == spec;
  return plain ? gpu.name : fmt::format("{} (judged as {})", gpu.name, spec->name);
}

std::string extent_text(const GpuReport& gpu, const std::optional<std::string>& range) {
  if (gpu.timeline) {
    const std::string length = format_duration(gpu.step_ns());
    if (range) return fmt::format("{} of \"{}\", each {}", format_count(gpu.steps(), "range"), *range, length);
    return gpu.steps() == 0 ? length : format_count(gpu.steps(), "step") + " of " + length;
  }
  std::int64_t calls = 0;
  for (const KernelRow& row : gpu.kernels) calls += row.calls;
  const std::string kernels = format_count(calls, "kernel call");
  return gpu.ledger ? kernels + " taking " + format_duration(gpu.ledger->total()) : kernels;
}

std::string math_text(const GpuReport& gpu) {
  const GpuLedger& ledger = *gpu.ledger;
  if (ledger.math == Certainty::unknown) return "useful math is unknown";
  const double peak = *gpu.peaks.reference_tflops();
  const double tflops = gpu.work.flops.value_or(0) / std::max<double>(ledger.total(), 1) / 1e3;
  const double useful = ledger.share(Line::useful).value_or(0);
  const std::string rate = tflops < 0.01 ? "<0.01" : format_number(tflops);
  // Math on a pipe faster than the reference counts against its own peak, and then no one peak fits the rate.
  const bool one_peak = tflops / peak - useful < 0.01;
  return fmt::format("useful math is {}{} of {}peak ({}{} TFLOP/s)",
                     ledger.math == Certainty::at_least ? "at least " : "", format_percent(useful),
                     gpu.peaks.tflops_derived ? "derived " : "", rate, one_peak ? " of " + format_number(peak) : "");
}

std::string work_text(const GpuReport& gpu) {
  const std::optional<double> busy = gpu.busy_share();
  if (!busy) return math_text(gpu);
  const bool contrast =
      busy > 0.5 && gpu.ledger->math != Certainty::unknown && gpu.ledger->share(Line::useful) < *busy / 2;
  return fmt::format("busy {} of the time, {} {}", format_percent(busy), contrast ? "but" : "and", math_text(gpu));
}

std::string count_errors(const Report& report) {
  std::int64_t incidents = 0;
  for (const XidError& error : report.errors) incidents += error.count();
  if (incidents == 0) return "No Xid errors in this log";
  const XidError& gravest = report.errors.front();
  return fmt::format("{}{} {} ({})", format_count(incidents, "error"), report.errors.size() > 1 ? ", the gravest" : ":",
                     gravest.code == kFailedStart ? "a failed start" : fmt::format("Xid {}", gravest.code),
                     name_of(gravest.info.xid_class));
}

Headline log_headline(const Report& report) {
  if (report.hosts.empty()) return {"", count_errors(report)};
  std::set<std::string> names;
  std::int64_t faulty = 0;
  std::int64_t sick = 0;
  std::int64_t readings = 0;
  std::optional<double> duration;
  std::map<std::size_t, double> logged_ns;  // of each GPU, over all the inputs that show it
  GpuMean utilization;
  GpuMean saturation;
  bool inferred = false;
  WeightedMean tensor;  // of the inefficient ones
  WeightedMean dram;
  for (const GpuReport& gpu : report.gpus) {
    if (!gpu.use) continue;
    logged_ns[gpu.use->first_view] += gpu.use->own_ns();
    sick += gpu.sick() ? 1 : 0;
    faulty += gpu.use->state == UseState::faulty && !gpu.sick() ? 1 : 0;
    names.insert(gpu.device.name.empty() && gpu.peaks.spec != nullptr ? std::string(gpu.peaks.spec->name)
                                                                      : gpu.device.name);
    readings = std::max(readings, gpu.use->readings);
    if (gpu.use->duration_ns) duration = std::max(duration.value_or(0), logged_ns[gpu.use->first_view]);
    utilization.add(*gpu.use, gpu.use->utilization);
    saturation.add(*gpu.use, is_reliable(gpu.use->saturation) ? gpu.use->saturation.value : std::nullopt);
    inferred |= gpu.use->saturation.evidence == Evidence::inferred;
    if (gpu.use->state != UseState::inefficient) continue;
    tensor.add(gpu.use->judgement.tensor);
    dram.add(gpu.use->judgement.dram);
  }
  const std::int64_t gpus = std::ssize(logged_ns);
  const std::string name = names.size() == 1 ? *names.begin() : "";
  const std::string subject = name.empty() ? format_count(gpus, "GPU")
                              : gpus == 1  ? name
                                           : fmt::format("{} × {}", gpus, name);
  std::vector<std::string> load;
  if (utilization.value()) load.push_back(fmt::format("busy {} of the time", format_percent(utilization.value())));
  if (saturation.value())
    load.push_back(fmt::format("{} saturated{}", format_percent(saturation.value()), inferred ? " (inferred)" : ""));
  if (tensor.value()) {
    load.push_back(fmt::format("but {}inefficient: tensor cores are at {} and DRAM at {}",
                               tensor.weight < static_cast<double>(gpus) ? fmt::format("{} ", tensor.weight) : "",
                               format_percent(tensor.value()), format_percent(dram.value())));
  }
  std::vector<std::string> parts{load.empty() ? "load unknown" : join(load, ", ")};
  if (sick != 0) parts.insert(parts.begin(), format_count(sick, "sick card"));
  if (!report.errors.empty()) parts.push_back(count_errors(report));
  if (report.errors.empty() && faulty != 0) parts.push_back(format_count(faulty, "faulty GPU"));
  return {subject + " · " + (duration ? format_duration(duration) : format_count(readings, "reading")),
          join(parts, " · ")};
}

}  // namespace

Headline headline_of(const View& view) {
  const GpuReport& gpu = view.gpu;
  if (!gpu.has_work()) return log_headline(view.report);
  const std::string name = (view.report.gpus.size() > 1 ? gpu.label + " · " : "") + name_text(gpu);
  if (view.report.ran_on_sick_card()) {
    return {name, fmt::format("{} is sick, so these figures say nothing about the program",
                              gpu.sick() ? "this card" : "another card")};
  }
  const std::string extent = extent_text(gpu, view.report.range);
  return gpu.ledger ? Headline{name + " · " + extent, work_text(gpu)} : Headline{name, extent};
}

}  // namespace gpuwhy
