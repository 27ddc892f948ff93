#include "bench/share/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "capture/clock.hpp"

namespace gpuwhy::bench {
namespace {

constexpr Nanoseconds kGrace = 5 * kSecond;

// Waits for the end of a pipe that only we hold open, then ends its process group. The kernel's parent-death signal
// would reach the program but not the program's own children.
constexpr const char* kKeeper = "trap '' TERM; read -r line; kill -TERM 0; sleep 1; kill -KILL 0";

std::vector<std::string> environment_with(const std::vector<std::string>& settings) {
  std::vector<std::string> entries = settings;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const auto replaces = [entry](const std::string& setting) {
      return std::string_view(*entry).starts_with(setting.substr(0, setting.find('=') + 1));
    };
    if (std::ranges::none_of(settings, replaces)) entries.emplace_back(*entry);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::transform(strings.begin(), strings.end(), pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// A `group` of 0 starts a new one.
pid_t spawn(Program program, pid_t group, int input, int output) {
  std::vector<std::string> environment = environment_with(program.settings);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  posix_spawnattr_setpgroup(&attributes, group);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, program.words.front().c_str(), &files, &attributes,
                                   pointers_to(program.words).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (failure == 0) return child;
  throw Error(fmt::format("cannot start {}: {}", program.words.front(), std::strerror(failure)),
              "check its name and that it can be executed");
}

Pipe open_pipe() {
  if (Pipe pipe; pipe.reader) return pipe;
  throw Error(fmt::format("cannot create a pipe: {}", std::strerror(errno)), "ask for fewer processes");
}

}  // namespace

// We keep both ends of its input and output open, so writing never raises SIGPIPE and polling never sees a hang-up.
Process::Process(const Program& program) : lifeline_(open_pipe()), input_(open_pipe()), output_(open_pipe()) {
  keeper_ = spawn({{"/bin/sh", "-c", kKeeper}}, 0, lifeline_.reader.get(), output_.writer.get());
  fcntl(output_.reader.get(), F_SETFL, O_NONBLOCK);
  try {
    program_ = spawn(program, keeper_, input_.reader.get(), output_.writer.get());
  } catch (...) {
    end_group();
    throw;
  }
}

Process::~Process() {
  ask_to_end();
  for (const Nanoseconds limit = steady_time() + kGrace; !exit_status() && steady_time() < limit; usleep(2000)) read();
  end_group();
  if (status_) return;
  kill(program_, SIGKILL);  // in case it left the group
  waitpid(program_, nullptr, 0);
}

void Process::end_group() {
  kill(-keeper_, SIGKILL);
  waitpid(keeper_, nullptr, 0);
}

void Process::ask_to_end() {
  if (std::exchange(asked_, true)) return;
  close_input();
  kill(-keeper_, SIGTERM);
}

void Process::send_line() {
  if (write(input_.writer.get(), "\n", 1) != 1) close_input();
}

std::string Process::read() {
  std::array<char, 1 << 16> buffer;  // all that a pipe holds
  const ssize_t size = ::read(output_.reader.get(), buffer.data(), buffer.size());
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::optional<int> Process::exit_status() {
  int status = 0;
  if (!status_ && waitpid(program_, &status, WNOHANG) == program_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_;
}

}  // namespace gpuwhy::bench
