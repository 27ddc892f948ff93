#include "capture/trial/trial.hpp"

#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/clock.hpp"
#include "capture/helper.hpp"
#include "capture/trial/agents.hpp"
#include "capture/trial/keeper.hpp"
#include "capture/trial/overlay.hpp"
#include "capture/trial/tracing_job.hpp"

namespace gpuwhy::trial {
namespace {

constexpr std::size_t kOutputKept = 4096;
constexpr int kTrialTickMs = 20;
constexpr Nanoseconds kLongestLag = 30 * kSecond;         // of one rank behind the first
constexpr Nanoseconds kLongestEnd = 30 * kSecond;         // a process gives its memory back before it ends
constexpr Nanoseconds kTracerStart = 400 * kMillisecond;  // so that a short program spends no steps on it

class Scratch {
 public:
  Scratch() : path_(environment("TMPDIR", "/tmp") + "/gpuwhy-try-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) {
      throw Error(fmt::format("cannot make a scratch folder in {}: {}", environment("TMPDIR", "/tmp"), strerror(errno)),
                  "set TMPDIR to a writable folder with room for what the program saves", Exit::unavailable);
    }
    path_ = std::filesystem::canonical(path_);
  }
  ~Scratch() { remove_scratch(path_); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// A keeper, in a session of its own, and the end of what its trial printed.
class KeptProgram {
 public:
  KeptProgram(std::vector<std::string> words, const run::Variables& variables) {
    std::signal(SIGCHLD, SIG_DFL);
    pid_ = output_.reader ? fork() : -1;
    if (pid_ < 0) {
      throw Error(fmt::format("cannot start a trial: {}", strerror(errno)), "check the limits that ulimit -a shows");
    }
    if (pid_ > 0) {
      close(output_.writer.release());
      fcntl(output_.reader.get(), F_SETFL, O_NONBLOCK);
      return;
    }
    setsid();
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(output_.writer.get(), STDOUT_FILENO);
    dup2(output_.writer.get(), STDERR_FILENO);
    // A file that the shell opened for gpuwhy would be written to past the overlay.
    for (const std::string& name : names_in_folder("/proc/self/fd")) {
      if (const int descriptor = std::stoi(name); descriptor > STDERR_FILENO) close(descriptor);
    }
    words.insert(words.begin(), {"/proc/self/exe", std::string(kHelperFlag), std::string(kKeeperJob)});
    run::become(words, variables);
  }
  ~KeptProgram() { end(); }
  KeptProgram(const KeptProgram&) = delete;
  KeptProgram& operator=(const KeptProgram&) = delete;

  int descriptor() const { return output_.reader.get(); }
  const std::string& output() const { return text_; }
  std::optional<int> status() const { return status_; }  // as a shell gives it
  void signal(int number) const { kill(pid_, number); }

  void attend() {
    if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
      status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    std::array<char, std::size_t{64} << 10> chunk;
    text_.append(chunk.data(), std::max<ssize_t>(read(descriptor(), chunk.data(), chunk.size()), 0));
    text_.erase(0, text_.size() - std::min(text_.size(), kOutputKept));
  }

  void end() {
    if (status_) return;
    signal(SIGTERM);
    for (const Nanoseconds limit = steady_time() + kLongestEnd; !status_ && steady_time() < limit; attend())
      usleep(5000);
    if (!status_) signal(SIGKILL);
    status_ = status_.value_or(128 + SIGKILL);
  }

 private:
  Pipe output_;
  pid_t pid_ = 0;
  std::optional<int> status_;
  std::string text_;
};

std::string last_line(std::string_view output) {
  output = trim(output);
  return std::string(output.substr(output.find_last_of("\n\r") + 1));
}

// How a program ended that nobody stopped.
void explain_end(ProgramRun& run, int status) {
  if (status == kCannotKeep && (run.output.starts_with("ptrace: ") || run.output.starts_with("seccomp: "))) {
    throw Error("a trial cannot be kept from changing your files here: " + last_line(run.output),
                "run gpuwhy try outside a debugger, where a process may trace its own children "
                "(kernel.yama.ptrace_scope 0 or 1; in a container, --cap-add SYS_PTRACE)",
                Exit::unavailable);
  }
  if (run.ending == Ending::out_of_memory && status != 0) return;
  run.ending = status == 0 ? Ending::exited : Ending::crashed;
  if (status == 0 || !run.error.empty()) return;
  const std::string last = last_line(run.output);
  run.error = status == 128 + SIGKILL ? "it was killed, as happens when the host runs out of memory"
              : status > 128 && status <= 128 + 64
                  ? fmt::format("it ended by a signal: {}", strsignal(status - 128))
                  : fmt::format("it exited with status {}{}{}", status, last.empty() ? "" : ": ", last);
}

}  // namespace

Interruption::Interruption() {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&set, number);
  }
  sigprocmask(SIG_BLOCK, &set, nullptr);
  signals_ = Descriptor(signalfd(-1, &set, SFD_CLOEXEC));
}

bool Interruption::came() const {
  pollfd waiting{descriptor(), POLLIN, 0};
  return poll(&waiting, 1, 0) > 0;
}

ProgramRun run_trial(const TrialOptions& options, const Interruption& interruption) {
  const Nanoseconds start = steady_time();
  const bool timed = options.tracing != Tracing::instead_of_timing;
  const Scratch scratch;
  const std::string recording = scratch.path() + "/trace.gpuwhy";
  std::vector<std::string> words{scratch.path()};
  if (options.tracing != Tracing::never) {
    words.insert(words.end(), {own_program(), std::string(kHelperFlag),
                               std::string(timed ? kTraceLaterJob : kTraceNowJob), recording});
  }
  words.insert(words.end(), options.command.begin(), options.command.end());
  Agents agents(timed ? options.more_steps : [](const RankRun&) -> std::int64_t { return 1'000'000'000; });
  KeptProgram program(std::move(words), agent_variables(options.agent, agents.address()));

  const auto wait_until = [&](Nanoseconds deadline, const auto& done) {
    while (!program.status() && !interruption.came() && steady_time() < deadline && !done()) {
      std::vector<pollfd> descriptors = agents.descriptors();
      descriptors.push_back({program.descriptor(), POLLIN, 0});
      poll(descriptors.data(), descriptors.size(), kTrialTickMs);
      program.attend();
      agents.receive();
    }
  };
  const auto never = [] { return false; };
  wait_until(options.timed_by, [&] { return agents.any_stopped(); });
  if (agents.any_stopped()) wait_until(steady_time() + kLongestLag, [&] { return agents.all_stopped(); });

  ProgramRun run = agents.run();
  run.seconds = static_cast<double>(steady_time() - start) / kSecond;
  run.output = program.output();
  if (agents.any_stopped()) {
    run.ending = Ending::stopped;
  } else if (program.status()) {
    explain_end(run, *program.status());
  } else if (run.error.empty() || interruption.came()) {
    run.ending = interruption.came() ? Ending::interrupted : Ending::out_of_time;
  } else if (run.ending != Ending::out_of_memory) {
    run.ending = Ending::crashed;  // and then hung
  }

  bool has_trace = !timed && run.ending == Ending::exited;
  if (options.tracing == Tracing::after_timing && run.ending == Ending::stopped && options.wants_trace(run)) {
    program.signal(SIGUSR1);
    wait_until(steady_time() + kTracerStart, never);
    agents.release();
    wait_until(options.traced_by, never);
    has_trace = program.status() == 0;
  }
  program.end();
  if (has_trace) options.traced(run, recording, !agents.any_ended());
  return run;
}

}  // namespace gpuwhy::trial
