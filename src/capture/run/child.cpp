#include "capture/run/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpuwhy::run {
namespace {

// Those that people and schedulers send, and that would otherwise end gpuwhy.
sigset_t watched_signals() {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGPWR, SIGCHLD}) {
    sigaddset(&set, signal);
  }
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&set, signal);
  return set;
}

}  // namespace

void become(const std::vector<std::string>& command, const Variables& variables, int failures) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execvp(words[0], words.data());
  const int reason = errno;
  [[maybe_unused]] const ssize_t told = write(failures, "!", 1);
  std::fprintf(stderr, "gpuwhy: cannot run %s: %s\n", printable(command[0]).c_str(), std::strerror(reason));
  _exit(reason == ENOENT ? kNotFound : kCannotExecute);
}

std::optional<std::string> find_program(const std::string& name) {
  struct stat file {};
  if (contains(name, "/")) return stat(name.c_str(), &file) == 0 ? std::optional(name) : std::nullopt;
  const char* path = std::getenv("PATH");
  for (const std::string_view folder : split(path != nullptr ? path : "/bin:/usr/bin", ':')) {
    const std::string candidate = std::string(folder.empty() ? "." : folder) + '/' + name;
    if (stat(candidate.c_str(), &file) == 0 && S_ISREG(file.st_mode)) return candidate;
  }
  return std::nullopt;
}

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

Child::Child(const std::vector<std::string>& command, const Variables& variables) {
  const sigset_t watched = watched_signals();
  sigset_t blocked = watched, original_mask;
  // A closed stderr or a limit on file size is to fail one write, not to end gpuwhy.
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  sigprocmask(SIG_BLOCK, &blocked, &original_mask);
  // If SIGCHLD stayed ignored, the exit status would be lost.
  const sighandler_t original_on_child = std::signal(SIGCHLD, SIG_DFL);
  signals_ = Descriptor(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
  group_signals_.emplace();

  Pipe failures;
  pid_ = signals_ && failures.reader ? fork() : -1;
  if (pid_ < 0) {
    throw Error("cannot start " + command[0] + ": " + std::strerror(errno), "check the limits that ulimit -a shows");
  }
  if (pid_ > 0) {
    close(failures.writer.release());
    char failure = 0;
    started_ = read(failures.reader.get(), &failure, 1) != 1;
    return;
  }
  std::signal(SIGCHLD, original_on_child);
  sigprocmask(SIG_SETMASK, &original_mask, nullptr);
  become(command, variables, failures.writer.get());
}

bool Child::attend() {
  bool window_wanted = false;
  for (signalfd_siginfo got{}; read(signals_.get(), &got, sizeof got) == sizeof got;) {
    const int signal = static_cast<int>(got.ssi_signo);
    if (signal == SIGUSR1) {
      window_wanted = true;
    } else if (signal != SIGCHLD && running()) {
      // What the terminal's keys send always goes to the whole group.
      const bool from_keys = got.ssi_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
      const bool to_group = group_signals_->got(signal) || from_keys;
      if (!to_group || getpgid(pid_) != getpgrp()) kill(pid_, signal);
    }
  }
  if (int status = 0; running() && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = status;
    group_signals_.reset();
  }
  return window_wanted;
}

void Child::exit_alike() {
  for (pollfd signals{descriptor(), POLLIN, 0}; running(); attend()) poll(&signals, 1, 100);
  std::fflush(nullptr);
  // No destructors run: a thread may be stuck in the driver.
  if (!WIFSIGNALED(*status_)) _exit(WEXITSTATUS(*status_));
  const int signal = WTERMSIG(*status_);
  const rlimit no_core{0, 0};  // ours would replace the program's
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
  _exit(128 + signal);  // the first process of a container cannot signal itself
}

}  // namespace gpuwhy::run
