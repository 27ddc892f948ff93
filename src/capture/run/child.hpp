// The profiled program. It keeps gpuwhy's terminal, process group, streams and signal dispositions.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "capture/run/group_signals.hpp"

namespace gpuwhy::run {

inline constexpr int kCannotExecute = 126;  // exit statuses, as in a shell
inline constexpr int kNotFound = 127;

using Variables = std::vector<std::pair<std::string, std::string>>;

// Executes the command with these variables added. If it cannot, it says so and writes a byte to `failures`.
[[noreturn]] void become(const std::vector<std::string>& command, const Variables& variables, int failures = -1);

// The file that running `name` would execute, or nothing.
std::optional<std::string> find_program(const std::string& name);

// Opens stand-ins for standard streams that are closed, so that no file of ours takes their numbers. The program still
// finds them closed.
void reserve_standard_streams();

class Child {
 public:
  // Starts the program with these variables added. Must come before any thread, since it blocks for good the signals
  // that it passes on. Throws Error.
  Child(const std::vector<std::string>& command, const Variables& variables);

  int descriptor() const { return signals_.get(); }  // readable when `attend` has something to do
  // Passes signals on and notices the program's end. True if SIGUSR1 came.
  bool attend();
  bool started() const { return started_; }  // false if it could not be executed, which stderr has been told
  bool running() const { return !status_; }

  // Waits for the program, then ends this process the same way: with its exit status, or by its signal.
  [[noreturn]] void exit_alike();

 private:
  Descriptor signals_;
  pid_t pid_ = 0;
  bool started_ = false;
  std::optional<GroupSignals> group_signals_;
  std::optional<int> status_;
};

}  // namespace gpuwhy::run
