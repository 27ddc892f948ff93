#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace gpuwhy::bench {

struct Program {
  std::vector<std::string> words;
  std::vector<std::string> settings;  // NAME=VALUE, which replace those of our own environment
};

// A program in a process group of its own. The whole group ends with this object, or with our process, even if that is
// killed outright.
class Process {
 public:
  // Throws Error if the program cannot be started.
  explicit Process(const Program& program);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  void send_line();
  void close_input() { input_.writer = Descriptor(); }

  // Its stdout and stderr, to poll.
  int output() const { return output_.reader.get(); }
  // What it has written since the last call, up to a limit. Does not wait.
  std::string read();

  // Nothing while it runs. Death by a signal is 128 plus its number, as in a shell.
  std::optional<int> exit_status();
  // The destructor gives it a few seconds to do so.
  void ask_to_end();

 private:
  void end_group();

  Pipe lifeline_, input_, output_;
  pid_t keeper_ = 0;  // leads the group
  pid_t program_ = 0;
  bool asked_ = false;
  std::optional<int> status_;
};

}  // namespace gpuwhy::bench
