#include "present/bench/bench.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "analysis/compare/norms.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "bench/benchmarks.hpp"
#include "cli/flags/output_paths.hpp"
#include "cli/flags/profiles.hpp"
#include "import/config/hf_config/hf_config.hpp"

namespace gpuwhy {
namespace {

constexpr double kMostSeconds = 86400;
constexpr std::int64_t kMostDevices = 1024;
constexpr std::int64_t kMostProcesses = 64;
constexpr std::int64_t kMostTokens = 1 << 22;

template <typename Number>
Number at_most(Number most, Number value, std::string_view what) {
  if (value <= most) return value;
  throw Error(fmt::format("{} cannot be {}", what, value), fmt::format("give at most {}", most));
}

Nanoseconds duration_of(std::optional<double> seconds, Nanoseconds otherwise, std::string_view flag) {
  return seconds ? std::llround(at_most(kMostSeconds, *seconds, flag) * kSecond) : otherwise;
}

void show_progress(const std::string& what) {
  if (isatty(STDERR_FILENO) != 0) print_notice("measuring " + what);
}

// What every benchmark takes.
struct BenchFlags {
  std::optional<std::int64_t> index;
  std::optional<std::string> html;
  bool json = false;

  void add_to(Command& command) {
    command.options.push_back({"--device", "N", "Which of the visible GPUs (default 0)", &index, false, true});
    command.options.push_back({"--json", "", "Print JSON", &json});
    command.options.push_back({"--html", "FILE", "Also write a page of charts", &html});
  }
  std::FILE* stream() const { return result_stream({html}, json ? "--json" : ""); }
  // Checks the flags, so call it before measuring.
  int checked_device() const {
    if (html) check_page_path(*html);
    stream();
    return static_cast<int>(at_most(kMostDevices, index.value_or(0), "--device"));
  }

  // If the page or the printing fails, the other still has the result.
  template <typename Result>
  void present(const Result& result) const {
    const ChartPage page = bench_page(result);
    std::FILE* out = stream();
    std::optional<Error> failure;
    try {
      if (html) write_file(*html, render_chart_page(page));
    } catch (const Error& error) {
      failure = error;
    }
    print_result(json ? bench_json(result) : render_tables(page, Console::of(out)), out);
    for (const Warning& warning : page.warnings) print_notice("warning: " + warning.text);
    if (failure) throw Error(*failure);
  }
};

std::string keep_profile(const PeakResult& result) {
  if (ran_on_sick_card(result)) return "the profile was not saved, as a sick card is no norm for its model";
  try {
    return fmt::format("saved {}; report and run will use it for this GPU model",
                       save_profile(result.gpu.name, bench_json(result)));
  } catch (const Error& error) {
    return fmt::format("the profile was not saved: {}", error.what());
  }
}

Command peak_command() {
  struct Flags : BenchFlags {
    bool no_save = false;
  };
  const auto flags = std::make_shared<Flags>();
  Command command{.name = "peak",
                  .summary = "What this GPU really reaches: math, bandwidth, latency and its roofline",
                  .examples = {"gpuwhy bench peak --html peak.html"},
                  .options = {{"--no-save", "", "Do not save the profile that report and run use", &flags->no_save}}};
  flags->add_to(command);
  command.run = [flags] {
    const PeakResult result = bench::measure_peaks(flags->checked_device(), show_progress);
    if (!flags->no_save) print_notice(keep_profile(result));
    flags->present(result);
    return 0;
  };
  return command;
}

Command lessons_command() {
  struct Flags : BenchFlags {
    std::vector<std::string> names;
    std::optional<std::string> only;
    std::optional<double> seconds;
  };
  const auto flags = std::make_shared<Flags>();
  Command command{
      .name = "lessons",
      .summary = "The classic slowdowns, each beside its fix",
      .examples = {"gpuwhy bench lessons", "gpuwhy run -- gpuwhy bench lessons fusion --only slow --seconds 3"},
      .options = {{"NAME", "", join(bench::lesson_names(), ", ") + " (default: all)", &flags->names},
                  {"--only", "slow|fast", "Run one version alone, to profile it", &flags->only},
                  {"--seconds", "S", "How long to time each version (default 0.4)", &flags->seconds}}};
  flags->add_to(command);
  command.run = [flags] {
    bench::LessonOptions options{flags->checked_device(), flags->names, flags->only != "fast", flags->only != "slow"};
    if (flags->only && options.slow && options.fast) {
      throw bad_value("--only", *flags->only, "give slow or fast");
    }
    options.timed = duration_of(flags->seconds, options.timed, "--seconds");
    const LessonsResult result = bench::run_lessons(options, show_progress);
    flags->present(result);
    return static_cast<int>(result.lessons.empty() ? Exit::unavailable : Exit::success);
  };
  return command;
}

Command transformer_command() {
  struct Flags : BenchFlags {
    std::optional<std::string> config;
    std::optional<std::int64_t> batch, seq_len;
    std::optional<double> seconds;
  };
  const auto flags = std::make_shared<Flags>();
  Command command{
      .name = "transformer",
      .summary = "The best MFU that a transformer of a given shape can reach here",
      .examples = {"gpuwhy bench transformer", "gpuwhy bench transformer --config config.json --json > best.json",
                   "gpuwhy report trace.json --baseline best.json"},
      .options = {{"--config", "FILE", "A Hugging Face config.json (default: GPT-2 to GPT-3)", &flags->config},
                  {"--batch", "N", "Sequences in a step (default 16)", &flags->batch},
                  {"--seq-len", "N", "Tokens in each sequence (default 1024)", &flags->seq_len},
                  {"--seconds", "S", "How long to time each layer (default 0.4)", &flags->seconds}}};
  flags->add_to(command);
  command.run = [flags] {
    bench::TransformerOptions options{flags->checked_device()};
    options.layers =
        flags->config ? std::vector{bench::layer_of(read_model_config(*flags->config))} : bench::gpt_layers();
    options.batch = at_most(kMostTokens, flags->batch.value_or(options.batch), "--batch");
    options.seq_len = at_most(kMostTokens, flags->seq_len.value_or(options.seq_len), "--seq-len");
    at_most(kMostTokens, options.batch * options.seq_len, "--batch times --seq-len");
    options.timed = duration_of(flags->seconds, options.timed, "--seconds");
    const TransformerResult result = bench::measure_layers(options, show_progress);
    flags->present(result);
    const bool any =
        std::ranges::any_of(result.layers, [](const LayerResult& layer) { return layer.weights.has_value(); });
    return static_cast<int>(any ? Exit::success : Exit::unavailable);
  };
  return command;
}

struct ShareFlags : BenchFlags {
  std::vector<std::string> loads, command;
  std::optional<std::string> processes, step_text, worker;
  std::optional<double> seconds, timeout;
};

// Always with 1, which the others are measured against.
std::vector<int> process_counts(const std::string& text) {
  std::vector<int> counts{1};
  for (const std::string_view word : split(text, ',')) {
    const double count = parse_number(trim(word)).value_or(0);
    if (count < 1 || count > kMostProcesses || count != std::floor(count)) {
      throw bad_value("--processes", text, fmt::format("give numbers from 1 to {}, such as 2,3,4", kMostProcesses));
    }
    counts.push_back(static_cast<int>(count));
  }
  std::ranges::sort(counts);
  counts.erase(std::unique(counts.begin(), counts.end()), counts.end());
  return counts;
}

int run_share(const ShareFlags& flags) {
  if (flags.worker) {
    bench::run_worker(*flags.worker, flags.checked_device());
    return 0;
  }
  if (flags.step_text && (flags.command.empty() || flags.step_text->empty())) {
    throw Error("--step-text needs some text, and a command", "for example: --step-text loss= -- python train.py");
  }
  bench::ShareOptions options{.device = flags.checked_device(),
                              .loads = flags.loads,
                              .worker = {own_program(), "bench", "share", "--worker"},
                              .command = flags.command,
                              .step_text = flags.step_text.value_or("")};
  if (flags.processes) options.processes = process_counts(*flags.processes);
  options.timed = duration_of(flags.seconds, flags.command.empty() ? kSecond : 5 * kSecond, "--seconds");
  options.patience = duration_of(flags.timeout, options.patience, "--timeout");
  const ShareResult result = bench::measure_sharing(options, show_progress);
  flags.present(result);
  for (const SharedLoad& load : result.loads) {
    for (const ShareRow& row : load.rows) {
      if (row.outcome == ShareRow::Outcome::failed) return static_cast<int>(Exit::gate_failed);
    }
  }
  return static_cast<int>(result.loads.empty() ? Exit::unavailable : Exit::success);
}

Command share_command() {
  const auto flags = std::make_shared<ShareFlags>();
  Command command{
      .name = "share",
      .summary = "What it costs, or gains, to run several processes on one GPU",
      .examples = {"gpuwhy bench share", "gpuwhy bench share --step-text loss= -- python train.py"},
      .options = {{"LOAD", "", join(bench::share_load_names(), ", ") + " (default: all), or -- COMMAND", &flags->loads},
                  {"--processes", "N,N", "How many copies to try (default 1,2,4,8)", &flags->processes},
                  {"--step-text", "TEXT", "What the command prints after each step (default: time whole runs)",
                   &flags->step_text},
                  {"--seconds", "S", "How long to time each row (default 1, or 5 for a command)", &flags->seconds},
                  {"--timeout", "S", "Give up on a row when a step takes longer (default 600)", &flags->timeout},
                  {"--worker", "LOAD", "Be one of the copies; this command starts them itself", &flags->worker}},
      .trailing = &flags->command};
  flags->add_to(command);
  command.run = [flags] { return run_share(*flags); };
  return command;
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .summary = "Measure this GPU's ceilings, the classic slowdowns and the price of sharing",
          .examples = {"gpuwhy bench peak"},
          .subcommands = {peak_command(), lessons_command(), transformer_command(), share_command()}};
}

}  // namespace gpuwhy
