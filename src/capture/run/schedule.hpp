// When to trace. It reads no clock of its own: every `now` is the wall clock.
#pragma once

#include <map>

#include "capture/run/label_need.hpp"

namespace gpuwhy::run {

struct WindowOptions {
  std::optional<Nanoseconds> delay;     // before the first window
  std::optional<Nanoseconds> duration;  // one window, this long from its first work
  bool trace_all = false;
  bool one_for_plan = false;  // a brief window, with which the recording ends though the program runs on
};

class Schedule {
 public:
  Schedule(const WindowOptions& options, Nanoseconds now);

  void add(std::uint32_t process, const record::Activity& activity, const StringPool& names, Nanoseconds now);
  void add(const record::Labels& labels, const StringPool& names) { processes_[labels.process].add(labels, names); }
  // The user wants a window now. One that is open starts over.
  void request();
  // CUDA was started by a process while no other had it: the next stage of a script.
  void note_new_stage();
  // Opens or closes the window. `hold` keeps one open that has enough but is not full.
  void advance(Nanoseconds now, bool hold);

  bool tracing() const { return tracing_; }
  bool labelling(std::uint32_t process) const;  // in the open window
  bool ever_opened() const { return ever_opened_; }
  bool requested() const { return requested_; }
  // About how long the steps of the window that closed last took. Given once.
  std::optional<Nanoseconds> take_step();

 private:
  void open();
  void close(Nanoseconds now);
  const Progress* busiest() const;
  bool is_done(Nanoseconds now, bool hold) const;

  WindowOptions options_;
  bool tracing_ = false;
  bool ever_opened_ = false;
  bool requested_ = false;
  int closed_ = 0;
  int stages_ = 0;
  std::optional<Nanoseconds> next_opening_;
  std::optional<Nanoseconds> first_work_;
  std::optional<Nanoseconds> step_;
  std::map<std::uint32_t, Progress> processes_;
  std::map<std::uint32_t, LabelNeed> label_needs_;
};

}  // namespace gpuwhy::run
