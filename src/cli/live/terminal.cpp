#include "cli/live/terminal.hpp"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string_view>

#include "base/environment.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

// The alternate screen, a hidden cursor and no wrapping; and the reverse.
constexpr std::string_view kEnter = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view kLeave = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";
constexpr std::array kFatalSignals{SIGSEGV, SIGBUS,  SIGABRT, SIGFPE,  SIGILL,
                                   SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ};

termios original_modes;

// A failure means that the terminal is gone, which reading it reports.
void send(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(STDOUT_FILENO, text.data(), text.size());
    if (written <= 0) return;
    text.remove_prefix(static_cast<std::size_t>(written));
  }
}

void enter() {
  termios modes = original_modes;
  modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  modes.c_cc[VMIN] = 1;
  modes.c_cc[VTIME] = 0;
  tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  send(kEnter);
}

void leave() {
  send(kLeave);
  tcsetattr(STDIN_FILENO, TCSANOW, &original_modes);
}

void leave_and_die(int signal) {
  leave();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

bool Terminal::available() {
  return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 && environment("TERM") != "dumb";
}

Terminal::Terminal() {
  tcgetattr(STDIN_FILENO, &original_modes);
  for (const int signal : kFatalSignals) std::signal(signal, leave_and_die);
  enter();
}

Terminal::~Terminal() {
  leave();
  for (const int signal : kFatalSignals) std::signal(signal, SIG_DFL);
}

Terminal::Size Terminal::size() const {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) return {};
  return {size.ws_row, size.ws_col};
}

void Terminal::draw(const std::vector<std::string>& lines) {
  std::string frame;
  for (std::size_t i = 0; i < lines.size(); ++i) frame += fmt::format("\x1b[{};1H\x1b[K{}", i + 1, lines[i]);
  send(frame);
}

std::vector<Key> Terminal::read_keys() {
  std::array<char, 256> buffer{};
  const ssize_t size = read(STDIN_FILENO, buffer.data(), buffer.size());
  if (size <= 0) return {Key::quit};
  std::vector<Key> keys;
  for (ssize_t i = 0; i < size; ++i) {
    const bool arrow = i >= 2 && buffer[i - 2] == '\x1b';  // ESC [ A, or ESC O A
    if (!arrow && (buffer[i] == 'q' || buffer[i] == 'Q')) keys.push_back(Key::quit);
    if (buffer[i] == (arrow ? 'A' : 'k')) keys.push_back(Key::up);
    if (buffer[i] == (arrow ? 'B' : 'j')) keys.push_back(Key::down);
  }
  return keys;
}

void Terminal::suspend() {
  leave();
  std::raise(SIGSTOP);
  enter();
}

}  // namespace gpuwhy
