#include "present/live/top.hpp"

#include <memory>

#include "base/error.hpp"
#include "capture/clock.hpp"
#include "cli/flags/output_paths.hpp"
#include "cli/live/events.hpp"
#include "cli/live/recorder.hpp"
#include "cli/live/source_flags.hpp"
#include "cli/live/terminal.hpp"

namespace gpuwhy {
namespace {

constexpr std::int64_t kEndless = INT64_MAX;

struct TopFlags {
  SourceFlags source;
  bool once = false;
  bool json = false;
  bool counters = false;
  std::optional<std::int64_t> count;
  std::optional<std::string> output;
};

// False if the user quits.
bool follow_keys(const std::vector<Key>& keys, std::size_t gpus, std::size_t& selected) {
  for (const Key key : keys) {
    if (key == Key::quit) return false;
    selected = (selected + (key == Key::down ? 1 : gpus - 1)) % gpus;
  }
  return true;
}

void show_screen(Monitor& monitor, const LiveRecorder* recorder) {
  LiveEvents events(monitor, true);
  Terminal terminal;
  Console console = Console::of(stdout);
  NodeStatus status = monitor.status();
  std::size_t selected = 0;
  while (true) {
    const Terminal::Size size = terminal.size();
    console.width = size.columns;
    terminal.draw(top_screen(status, console, size.rows, selected));
    LiveEvent event = events.next();
    if (std::holds_alternative<Stop>(event)) return;
    if (std::holds_alternative<Keypress>(event) && !follow_keys(terminal.read_keys(), status.gpus.size(), selected))
      return;
    if (std::holds_alternative<Suspend>(event)) terminal.suspend();
    if (auto* newer = std::get_if<NodeStatus>(&event)) status = std::move(*newer);
    if (recorder != nullptr) recorder->check();
  }
}

void print_rounds(Monitor& monitor, const TopFlags& flags, const LiveRecorder* recorder) {
  // Plain text into a pipe is one picture, so that `gpuwhy top | grep` ends; beside a recording it is left out.
  const bool streams = flags.json || recorder != nullptr;
  const std::int64_t rounds = flags.once ? 1 : flags.count.value_or(streams ? kEndless : 1);
  std::FILE* stream = result_stream({flags.output});
  LiveEvents events(monitor, false);
  for (std::int64_t round = 0; round < rounds; ++round) {
    const LiveEvent event = events.next();
    const auto* status = std::get_if<NodeStatus>(&event);
    if (status == nullptr) return;
    if (recorder != nullptr) recorder->check();
    if (flags.json) {
      print_result(top_json(*status, wall_time()));
    } else if (rounds != kEndless) {
      print_result((round > 0 ? "\n" : "") + top_text(*status, Console::of(stream)), stream);
    }
  }
}

void watch(LiveSource source, const TopFlags& flags, LiveRecorder* recorder) {
  Monitor monitor(std::move(source), flags.source.interval(), [recorder](std::size_t gpu, const GpuSample& sample) {
    if (recorder != nullptr) recorder->add(gpu, sample);
  });
  if (Terminal::available() && !flags.once && !flags.json && !flags.count) {
    show_screen(monitor, recorder);
  } else {
    print_rounds(monitor, flags, recorder);
  }
  for (const Warning& warning : monitor.status().warnings) print_notice(warning.text);
}

int run_top(const TopFlags& flags) {
  if (flags.output && flags.source.replay) throw Error("-o cannot record a replay", "leave out -o or --replay");
  if (flags.output) refuse_dash(*flags.output);
  result_stream({flags.output}, flags.json ? "--json" : "");
  if (flags.counters && flags.source.replay) throw Error("a replay has no counters to sample", "leave out --counters");
  if (flags.once && flags.count) throw Error("--once is --count 1", "give only one of them");
  LiveSource source = flags.source.open({.host_cpu = true, .counter_sampler = flags.counters});
  const auto recorder = flags.output ? std::make_unique<LiveRecorder>(*flags.output, source.node) : nullptr;
  watch(std::move(source), flags, recorder.get());
  if (recorder) {
    recorder->finish();
    print_notice("recorded; see: gpuwhy report " + *flags.output);
  }
  return 0;
}

}  // namespace

Command top_command() {
  const auto flags = std::make_shared<TopFlags>();
  Command command{
      .name = "top",
      .summary = "Watch what each GPU is really doing",
      .examples = {"gpuwhy top", "gpuwhy top --once --json", "gpuwhy top -o night.gpuwhy",
                   "gpuwhy top --replay night.gpuwhy --speed 60"},
      .options = {{"--once", "", "Print one sample and exit", &flags->once},
                  {"--count", "N", "Print N samples and exit", &flags->count},
                  {"--json", "", "Print a line of JSON for each sample", &flags->json},
                  {"--counters", "", "Sample activity with CUPTI, for cards older than Hopper", &flags->counters},
                  {"-o,--output", "FILE", "Also record, for gpuwhy report and --replay", &flags->output}}};
  flags->source.add_to(command.options);
  command.run = [flags] { return run_top(*flags); };
  return command;
}

}  // namespace gpuwhy
