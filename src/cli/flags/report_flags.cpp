#include "cli/flags/report_flags.hpp"

#include "analysis/compare/baselines.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "cli/flags/output_paths.hpp"
#include "cli/progress_bar.hpp"
#include "import/config/bench_result.hpp"
#include "present/html/page.hpp"
#include "present/report/report_document.hpp"
#include "present/writers/perfetto.hpp"
#include "present/writers/writers.hpp"

namespace gpuwhy {
namespace {

std::optional<GroupBy> grouping_named(const std::optional<std::string>& name) {
  if (!name) return std::nullopt;
  const auto found = std::ranges::find(kGroupByNames, lower(*name));
  if (found != kGroupByNames.end()) return static_cast<GroupBy>(found - kGroupByNames.begin());
  throw Error(fmt::format("unknown --by \"{}\"", *name),
              "use one of " + join({kGroupByNames.begin(), kGroupByNames.end()}, ", "));
}

}  // namespace

Option gpu_option(std::optional<std::string>& gpu) {
  return {"--gpu", "NAME", "The GPU, in place of what the input says: h100-sxm, a100-sxm, mi300x, ...", &gpu};
}

Option columns_option(std::optional<std::string>& columns) {
  return {"--columns", "A,B,...", "The columns of a log that has no header, as --query-gpu names them", &columns};
}

void add_limit_options(std::vector<Option>& options, LimitOptions& limits) {
  options.push_back(
      {"--power-limit", "WATTS", "One GPU's power limit, in place of what the log says", &limits.power_limit_watts});
  options.push_back({"--max-temp", "CELSIUS", "The temperature at which it slows down", &limits.max_temperature_c});
}

std::vector<std::string> column_names(const std::optional<std::string>& columns) {
  std::vector<std::string> names;
  if (!columns) return names;
  for (const std::string_view name : split(*columns, ',')) names.emplace_back(trim(name));
  return names;
}

void AnalysisFlags::add_to(std::vector<Option>& options) {
  options.push_back(gpu_option(gpu));
  options.push_back({"--peak-tflops", "N", "Dense peak of one GPU, in place of the built-in figure", &peak_tflops});
  options.push_back({"--peak-gbps", "N", "Memory bandwidth of one GPU, in place of the built-in figure", &peak_gbps});
  options.push_back({"--precision", "TYPE", "Judge a job that needs fp32 or fp64 against that peak", &precision});
  options.push_back(columns_option(columns));
}

AnalysisOptions AnalysisFlags::options() const {
  AnalysisOptions options{.peaks = {.gpu = gpu, .peak_tflops = peak_tflops, .peak_gbps = peak_gbps}};
  if (gpu) device_by_id(*gpu);
  if (precision) options.peaks.reference = parse_precision(lower(*precision));
  if (precision && !options.peaks.reference) {
    throw Error(fmt::format("unknown --precision \"{}\"", *precision), "use fp32, fp64, tf32 or bf16 (the default)");
  }
  return options;
}

std::vector<Recording> AnalysisFlags::read(const std::vector<std::string>& paths, ImportOptions reading) const {
  options();
  ProgressBar bar;
  reading.progress = [&](double share) { bar.show(share); };
  reading.gpu = gpu;
  reading.columns = column_names(columns);
  return import_paths(paths, reading);
}

void ReportFlags::add_to(std::vector<Option>& options) {
  options.push_back({"--html", "FILE", "Also write the report as a page that works offline", &html});
  options.push_back(
      {"--perfetto", "FILE", "Also write the timeline, with counter tracks, for ui.perfetto.dev", &perfetto});
  options.push_back({"--by", "KEY", "List the time by line, module, operator, pass, range or category", &by});
  options.push_back(
      {"--range", "NAME", "Account only for the work of the NVTX or record_function ranges of this name", &range});
  options.push_back({"--kernels", "", "Add the table of kernels", &kernels});
  options.push_back({"--step-ms", "MS", "The step time without a profiler, to take its overhead out", &step_ms});
  add_limit_options(options, limits);
  options.push_back(
      {"--price-per-hour", "PRICE", "What one GPU costs an hour, to price the time lost", &price_per_hour});
  options.push_back({"--matmul-only", "", "Of a counter file, keep the matmul kernels alone", &matmul_only});
  options.push_back(
      {"--baseline", "FILE", "A best case to compare with: its counters, or bench transformer's JSON", &baseline});
  analysis.add_to(options);
  profile.add_to(options);
  throughput.add_to(options);
}

void ReportFlags::prepare() {
  analysis.options();
  grouping_named(by);
  if (html) check_page_path(*html);
  if (perfetto) check_output_path("--perfetto", *perfetto, OutputForm::timeline);
  if (html && perfetto && same_file(*html, *perfetto)) {
    throw Error("--html and --perfetto both name " + *html, "give each its own file");
  }
  prepared = throughput.options();
  profiles = profile.profiles();
  if (baseline && is_bench_result(*baseline)) {
    layer_baseline = read_layer_baseline(*baseline);
  } else if (baseline) {
    counter_baseline = counter_baseline_of(analyze(analysis.read({*baseline}), analysis.options()));
  }
}

Report ReportFlags::make_report(std::span<const Recording> recordings) const {
  AnalysisOptions options = analysis.options();
  options.counter_baseline = counter_baseline;
  options.layer_baseline = layer_baseline;
  options.peaks.profiles = profiles;
  options.matmul_only = matmul_only;
  options.step_ms = step_ms;
  options.keep_slices = html || perfetto;
  options.keep_tracks = perfetto.has_value();
  options.grouping = grouping_named(by);
  options.range = range;
  options.command = command;
  options.limits = limits;
  options.price_per_hour = price_per_hour;
  options.throughput = prepared;
  options.named_profile = profile.file;
  Report report = analyze(recordings, options);
  for (const Warning& warning : report.warnings) print_notice("warning: " + warning.text);
  return report;
}

void ReportFlags::write_page(const Report& report) const {
  if (html) write_file(*html, report_page(report));
}

void ReportFlags::write_timeline(const Report& report) const {
  if (!perfetto) return;
  if (std::ranges::none_of(report.gpus, [](const GpuReport& gpu) { return gpu.timeline.has_value(); })) {
    print_notice("warning: this input has no timeline, so " + *perfetto + " is empty");
  }
  write_file(*perfetto, perfetto_json(report));
}

std::string ReportFlags::render(const Report& report, std::FILE* stream) const {
  const Console console = Console::of(stream);
  return terminal_text(report_document(report, room_on_terminal(console.width, kernels)), console);
}

}  // namespace gpuwhy
