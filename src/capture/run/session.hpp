// One run of a program under gpuwhy: traces it in windows, samples and polls its GPUs, and writes all that down.
#pragma once

#include "capture/run/child.hpp"
#include "capture/run/guests.hpp"
#include "capture/run/sampling.hpp"
#include "capture/run/schedule.hpp"

namespace gpuwhy::run {

struct RunOptions {
  std::vector<std::string> command;
  WindowOptions windows;
  std::function<void(const std::string&)> notify;  // tells the user something at once, from any thread
  bool python = true;                              // load the agent
  bool counters = true;                            // sample them
  Variables variables;                             // for the program, besides the tracer's
};

class Session {
 public:
  // Starts the program. Throws Error if it cannot.
  Session(RunOptions options, record::Writer& writer);

  bool started() const { return child_.started(); }
  bool running() const { return child_.running(); }
  // Returns when the program has ended and the recording is complete. Once there is a GPU, it replaces a spared one.
  void record();
  bool found_gpu() const { return !gpus_.empty(); }
  // Waits for the program, then ends this process as the program ended. A session that recorded must end this way,
  // since a thread that is stuck in the driver still refers to it.
  [[noreturn]] void exit_as_program() { child_.exit_alike(); }

 private:
  Variables variables_for_child();
  void greet(const record::Hello& hello);
  bool wait_for_news();
  void steer();
  void save();
  void drain();

  RunOptions options_;
  record::Writer& writer_;
  GpuTable gpus_;
  Schedule schedule_;
  Guests guests_;
  bool injected_ = false;
  Child child_;
  Workers polling_;
  Sampling sampling_;
  Nanoseconds next_save_ = 0;
  bool told_of_failure_ = false;
};

}  // namespace gpuwhy::run
