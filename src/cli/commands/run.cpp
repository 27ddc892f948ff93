#include <sys/stat.h>
#include <unistd.h>

#include <memory>

#include "analysis/trials/switches.hpp"
#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/run/session.hpp"
#include "capture/trial/agent_settings.hpp"
#include "cli/command.hpp"
#include "cli/commands/run_outputs.hpp"
#include "cli/flags/output_paths.hpp"
#include "import/config/recipe.hpp"
#include "record/file_name.hpp"

namespace gpuwhy {
namespace {

struct RunFlags {
  std::vector<std::string> command;
  std::vector<std::string> before_dashes;
  std::optional<std::string> output;
  std::optional<std::string> apply;
  std::optional<double> delay;
  std::optional<double> duration;
  bool trace_all = false;
  bool no_python = false;
  bool no_counters = false;
  RunOutputs outputs;
};

std::optional<Nanoseconds> nanoseconds(std::optional<double> seconds) {
  constexpr double kLongest = 1e9;
  return seconds ? std::optional(static_cast<Nanoseconds>(std::min(*seconds, kLongest) * kSecond)) : std::nullopt;
}

void check(const RunFlags& flags) {
  if (flags.command.empty() || !flags.before_dashes.empty()) {
    throw Error("the program to run must come after --", "for example: gpuwhy run -- python train.py");
  }
  if (flags.output) refuse_dash(*flags.output);
  if (flags.trace_all && flags.duration) {
    throw Error("--trace-all and --duration contradict each other", "give one of them");
  }
}

run::Variables variables_for(const std::string& recipe) {
  const std::vector<NamedAction> actions = read_recipe(recipe);
  try {
    std::ranges::for_each(actions, checked);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", recipe, error.what()), error.remedy());
  }
  return actions.empty() ? run::Variables() : trial::agent_variables({actions});
}

// A folder that cannot be written to is no reason to keep the program from running.
std::string recording_path(const RunFlags& flags, const record::Start& start) {
  if (flags.output) {
    std::string path = record::expand_file_name(*flags.output, start);
    // The ranks of a job share a folder, which whichever comes first makes. A failure shows when the file is opened.
    if (path != *flags.output && contains(path, "/")) mkdir(path.substr(0, path.rfind('/')).c_str(), 0777);
    return path;
  }
  if (access(".", W_OK) == 0) return record::fresh_file_name(start);
  return environment("TMPDIR", "/tmp") + '/' + record::fresh_file_name(start);
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// A script that reads one of them next would take an earlier run's result for this one's.
void tell_of_unwritten(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    print_notice(fmt::format("{} was not written{}", path, exists(path) ? "; what it holds is not of this run" : ""));
  }
}

int run_program(RunFlags& flags) {
  check(flags);
  const run::Variables variables = flags.apply ? variables_for(*flags.apply) : run::Variables();
  if (!run::find_program(flags.command[0])) {
    print_notice(flags.command[0] + ": command not found");
    return run::kNotFound;
  }
  run::reserve_standard_streams();
  record::Start start = record::start_record();
  start.keep_startup = flags.delay.has_value();
  start.without_counters = flags.no_counters;
  const std::string path = recording_path(flags, start);
  flags.outputs.report.command = flags.command;
  flags.outputs.prepare(start, path);
  const bool existed = exists(path);
  record::Writer writer(path, record::Writer::Earlier::spare);
  writer.add(start);

  const run::WindowOptions windows{nanoseconds(flags.delay), nanoseconds(flags.duration), flags.trace_all};
  const RunOutputs& outputs = flags.outputs;
  // If a file takes stdout for itself, the program inherits stderr in its place.
  const bool stdout_is_taken = result_stream({path, outputs.json, outputs.csv, outputs.markdown, outputs.report.html,
                                              outputs.report.perfetto}) != stdout;
  const Descriptor own_stdout(stdout_is_taken ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1);
  if (own_stdout) dup2(STDERR_FILENO, STDOUT_FILENO);
  run::Session session({flags.command, windows, print_notice, !flags.no_python, !flags.no_counters, variables}, writer);
  if (own_stdout) dup2(own_stdout.get(), STDOUT_FILENO);
  // From here on the exit status is the program's, whatever happens to us.
  if (!session.started()) {
    if (!existed) unlink(path.c_str());
    session.exit_as_program();
  }
  try {
    session.record();
    if (session.found_gpu()) {
      flags.outputs.write(path);
    } else {
      if (!existed) unlink(path.c_str());
      if (flags.output) tell_of_unwritten({path});
    }
  } catch (const Error& error) {
    print_notice(fmt::format("{}; {}", error.what(), error.remedy()));
  } catch (const std::exception& error) {
    print_notice(fmt::format("there is no report: {}", error.what()));
  }
  tell_of_unwritten(flags.outputs.unwritten);
  session.exit_as_program();
}

}  // namespace

Command run_command() {
  const auto flags = std::make_shared<RunFlags>();
  Command command{"run",
                  "Profile an unmodified program, save a recording and print the report on stderr",
                  {"gpuwhy run -- python train.py", "gpuwhy run --delay 300 --duration 5 -- vllm serve MODEL",
                   "srun gpuwhy run -o 'job/%h-%r.gpuwhy' --no-report -- python train.py"}};
  command.options = {
      {"COMMAND", "", "The program and its arguments, after --", &flags->before_dashes},
      {"-o,--output", "FILE", "The recording (default: a fresh name); %h is the host, %r the rank, %p the process",
       &flags->output},
      {"--apply", "RECIPE", "Apply the actions that gpuwhy try kept to the program's PyTorch", &flags->apply},
      {"--delay", "SECONDS", "Start tracing this long after the program starts, and leave nothing out as start-up",
       &flags->delay, false, true},
      {"--duration", "SECONDS", "Trace one period of this length, counted from its first GPU work", &flags->duration},
      {"--trace-all", "", "Trace the whole run, which slows programs with many short kernels", &flags->trace_all},
      {"--no-python", "", "Leave out the agent that gives a Python program's lines, operators and shapes",
       &flags->no_python},
      {"--no-counters", "", "Sample no hardware counters, and take the work from shapes alone", &flags->no_counters},
  };
  flags->outputs.add_to(command.options);
  command.trailing = &flags->command;
  command.run = [flags] { return run_program(*flags); };
  return command;
}

}  // namespace gpuwhy
