#include "capture/trial/keeper.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <map>
#include <set>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "capture/run/child.hpp"
#include "capture/trial/file_calls.hpp"

namespace gpuwhy::trial {
namespace {

constexpr long kTraceOptions = PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
                               PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
constexpr int kCallReturned = SIGTRAP | 0x80;

volatile std::sig_atomic_t kept_program = 0;

void pass_on(int signal) {
  if (kept_program != 0) kill(kept_program, signal == SIGUSR1 ? SIGUSR1 : SIGKILL);
}

void unblock_signals() {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

[[noreturn]] void give_up(std::string_view what) {
  fmt::print(stderr, "{}: {}\n", what, std::strerror(errno));
  _exit(kCannotKeep);
}

Shadows& share_shadows(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  errno = file ? posix_fallocate(file.get(), 0, sizeof(Shadows)) : errno;
  void* table =
      errno == 0 ? mmap(nullptr, sizeof(Shadows), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0) : MAP_FAILED;
  if (table == MAP_FAILED) give_up(path);
  return *static_cast<Shadows*>(table);
}

// It comes last, so that the user's own libraries wrap it. The list cannot hold a path with a space or a colon.
run::Variables shortcut_variables(const std::string& shadows) {
  const std::string library = own_library("libgpuwhy_shortcut.so"), others = environment("LD_PRELOAD");
  if (library.find_first_of(" :") != std::string::npos || access(library.c_str(), R_OK) != 0) return {};
  return {{"LD_PRELOAD", others.empty() ? library : others + ':' + library}, {kShadowsVariable, shadows}};
}

pid_t start_traced(const std::vector<std::string>& command, const run::Variables& variables) {
  Pipe gate;
  const pid_t child = gate.reader ? fork() : -1;
  if (child < 0) give_up("fork");
  if (child > 0) {
    if (ptrace(PTRACE_SEIZE, child, nullptr, kTraceOptions) != 0 || write(gate.writer.get(), "!", 1) != 1) {
      give_up("ptrace");
    }
    return child;
  }
  close(gate.writer.release());
  if (char go = 0; read(gate.reader.get(), &go, 1) != 1) _exit(kCannotKeep);
  if (!stop_at_file_calls()) give_up("seccomp");
  unblock_signals();
  run::become(command, variables);
}

class Keeper {
 public:
  explicit Keeper(Overlay overlay) : calls_(std::move(overlay)) {}

  // Returns the program's status once no process is left.
  int watch(pid_t program) {
    std::optional<int> end;
    int status = 0;
    for (pid_t thread = 0; (thread = waitpid(-1, &status, __WALL)) > 0 || errno == EINTR;) {
      if (thread < 0) continue;
      if (WIFSTOPPED(status) && end) {
        kill(thread, SIGKILL);
      } else if (WIFSTOPPED(status)) {
        threads_.insert(thread);
        attend(thread, WSTOPSIG(status), status >> 16);
      } else {
        threads_.erase(thread);
        unfinished_.erase(thread);
        if (thread != program) continue;
        kept_program = 0;
        end = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        for (const pid_t other : threads_) kill(other, SIGKILL);
      }
    }
    return end.value_or(kCannotKeep);
  }

 private:
  void attend(pid_t thread, int signal, int event) {
    if (event == PTRACE_EVENT_SECCOMP) {
      StoppedCall call(thread);
      calls_.handle(call);
      if (const std::optional<Aftermath> aftermath = call.resume()) unfinished_[thread] = *aftermath;
      return;
    }
    if (event == PTRACE_EVENT_EXEC) {
      unsigned long former = 0;  // a thread that executes a program takes its process's id
      ptrace(PTRACE_GETEVENTMSG, thread, nullptr, &former);
      if (static_cast<pid_t>(former) != thread) threads_.erase(static_cast<pid_t>(former));
      unfinished_.erase(static_cast<pid_t>(former));
    }
    if (const auto call = unfinished_.extract(thread); call && signal == kCallReturned) call.mapped().finish(thread);
    const bool suspended = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    const long delivered = event == 0 && signal != kCallReturned ? signal : 0;
    ptrace(suspended ? PTRACE_LISTEN : PTRACE_CONT, thread, nullptr, delivered);
  }

  FileCalls calls_;
  std::set<pid_t> threads_;
  std::map<pid_t, Aftermath> unfinished_;
};

}  // namespace

void keep(const std::string& scratch, const std::vector<std::string>& command) {
  const pid_t parent = getppid();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const std::string shadows = scratch + "/shadows";
  Keeper keeper(Overlay(scratch, shared_folders(), share_shadows(shadows)));
  const pid_t program = start_traced(command, shortcut_variables(shadows));
  if (chdir(scratch.c_str()) != 0) give_up(scratch);
  kept_program = program;
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGTERM, pass_on);
  std::signal(SIGUSR1, pass_on);
  unblock_signals();
  const int status = keeper.watch(program);
  if (getppid() != parent) remove_scratch(scratch);
  _exit(status);
}

}  // namespace gpuwhy::trial
