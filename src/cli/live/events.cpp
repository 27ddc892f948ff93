#include "cli/live/events.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "capture/clock.hpp"

namespace gpuwhy {
namespace {

// A handler may run on any thread, the driver's included, so it only passes the signal on.
volatile std::sig_atomic_t signal_pipe = -1;

void pass_on(int signal) {
  const int saved = errno;
  const auto byte = static_cast<char>(signal);
  [[maybe_unused]] const ssize_t written = write(signal_pipe, &byte, 1);
  errno = saved;
}

void handle(int signal, int flags) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  if (signal == SIGHUP && action.sa_handler == SIG_IGN) return;  // nohup
  action.sa_handler = pass_on;
  action.sa_flags = flags;
  sigaction(signal, &action, nullptr);
}

LiveEvent event_of(int signal) {
  if (signal == SIGTSTP) return Suspend();
  if (signal == SIGWINCH || signal == SIGCONT) return Redraw();
  return Stop();
}

}  // namespace

LiveEvents::LiveEvents(Monitor& monitor, bool interactive)
    : monitor_(monitor), interactive_(interactive), last_status_(steady_time()) {
  if (!signals_.reader) throw std::system_error(errno, std::generic_category(), "pipe");
  signal_pipe = signals_.writer.release();
  // Not restarted, so that a write to a reader that has stalled does not outlast them.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) handle(signal, 0);
  if (!interactive) return;
  for (const int signal : {SIGTSTP, SIGWINCH, SIGCONT}) handle(signal, SA_RESTART);
}

LiveEvent LiveEvents::next() {
  while (true) {
    std::array<pollfd, 3> waits{{{signals_.reader.get(), POLLIN, 0},
                                 {monitor_.round_descriptor(), POLLIN, 0},
                                 {interactive_ ? STDIN_FILENO : -1, POLLIN, 0}}};
    const Nanoseconds deadline = last_status_ + monitor_.patience();
    poll(waits.data(), waits.size(),
         static_cast<int>(std::max<Nanoseconds>(deadline - steady_time(), 0) / kMillisecond + 1));
    if (char signal = 0; read(signals_.reader.get(), &signal, 1) == 1) return event_of(signal);
    if (waits[2].revents != 0) return Keypress();
    std::optional<NodeStatus> status = monitor_.take_round();
    if (!status && steady_time() < deadline) continue;
    last_status_ = steady_time();
    return status ? std::move(*status) : monitor_.status();
  }
}

}  // namespace gpuwhy
