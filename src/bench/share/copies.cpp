#include "bench/share/copies.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/clock.hpp"

namespace gpuwhy::bench {
namespace {

using Outcome = ShareRow::Outcome;

constexpr int kPollMs = 5;
constexpr std::size_t kKeptBytes = 4096;  // of a line, and of a copy's last words
constexpr std::size_t kFewestSteps = 3;

// As CUDA, PyTorch, cuBLAS, JAX and TensorFlow put it.
bool tells_of_full_memory(std::string_view text) {
  constexpr std::array kPhrases{"out of memory",     "outofmemory",        "out_of_memory",    "alloc_failed",
                                "allocation failed", "resource_exhausted", "resourceexhausted"};
  const std::string lowered = lower(text);
  return std::ranges::any_of(kPhrases, [&](const char* phrase) { return contains(lowered, phrase); });
}

struct Copy {
  std::unique_ptr<Process> process;
  std::string line;  // not yet ended
  std::string last_words;
  bool ready = false;
  std::vector<Nanoseconds> marks;  // the ends of its steps
  Nanoseconds last_progress = 0;
};

// A remedy or a detail is indented under the line that says what went wrong.
std::string last_complaint(const Copy& copy) {
  const std::vector<std::string_view> lines = split(copy.last_words, '\n');
  const auto found = std::find_if(lines.rbegin(), lines.rend(),
                                  [](std::string_view line) { return !trim(line).empty() && line.front() != ' '; });
  return found == lines.rend() ? "" : ": " + shorten(printable(trim(*found)), 200);
}

class RunningCopies {
 public:
  RunningCopies(const CopiesJob& job, int copies) : job_(job), copies_(copies), result_{.row = {.processes = copies}} {
    if (whole_runs()) opened_ = steady_time();
    for (Copy& copy : copies_) {
      if (whole_runs()) copy.marks.push_back(steady_time());
      start(copy);
    }
  }
  ~RunningCopies() {
    for (Copy& copy : copies_) copy.process->ask_to_end();
  }
  RunningCopies(const RunningCopies&) = delete;
  RunningCopies& operator=(const RunningCopies&) = delete;

  CopiesResult run(const std::function<void()>& tick) {
    while (!over_) {
      wait_for_output();
      const Nanoseconds now = steady_time();
      for (Copy& copy : copies_) listen(copy, now);
      advance(now);
      if (!over_ && opened_ && now >= *opened_) tick();
    }
    if (result_.row.outcome != Outcome::measured) return result_;
    for (const Copy& copy : copies_) {
      std::vector<Interval>& steps = result_.row.steps.emplace_back();
      for (std::size_t i = 1; i < copy.marks.size(); ++i) {
        if (copy.marks[i - 1] >= *opened_) steps.push_back({copy.marks[i - 1], copy.marks[i]});
      }
    }
    return result_;
  }

 private:
  bool whole_runs() const { return job_.step_text.empty(); }
  template <typename Test>
  bool all(Test test) const {
    return std::ranges::all_of(copies_, test);
  }

  bool all_made(std::size_t steps) const {
    return opened_ && all([&](const Copy& copy) {
             return copy.marks.size() > steps && copy.marks[copy.marks.size() - 1 - steps] >= *opened_ &&
                    copy.marks.back() > *std::ranges::lower_bound(copy.marks, *opened_);
           });
  }

  void start(Copy& copy) const {
    copy.process = std::make_unique<Process>(job_.program);
    copy.last_words.clear();
    copy.last_progress = steady_time();
    if (job_.ready_text.empty()) copy.process->close_input();
  }

  void wait_for_output() const {
    std::vector<pollfd> outputs;
    outputs.reserve(copies_.size());
    for (const Copy& copy : copies_) outputs.push_back({copy.process->output(), POLLIN, 0});
    poll(outputs.data(), outputs.size(), kPollMs);
  }

  void listen(Copy& copy, Nanoseconds now) {
    // In this order, nothing that it wrote before it ended is missed.
    const std::optional<int> status = copy.process->exit_status();
    const std::string text = copy.process->read();
    for (const char character : text) {
      if (character == '\n' || character == '\r') {
        take_line(copy, now);
      } else if (copy.line.size() < kKeptBytes) {
        copy.line += character;
      }
    }
    copy.last_words += text;
    copy.last_words.erase(0, copy.last_words.size() - std::min(copy.last_words.size(), kKeptBytes));
    if (status) {
      handle_exit(copy, *status, now);
    } else if (now - copy.last_progress > job_.patience) {
      fail(Outcome::failed, fmt::format("no step ended within {}", format_duration(job_.patience)));
    }
  }

  void take_line(Copy& copy, Nanoseconds now) {
    if (!whole_runs() && contains(copy.line, job_.step_text)) {
      copy.marks.push_back(now);
      copy.last_progress = now;
    } else if (!job_.ready_text.empty() && copy.line.starts_with(job_.ready_text)) {
      copy.ready = true;
      result_.announcement = copy.line.substr(job_.ready_text.size());
    }
    copy.line.clear();
  }

  void handle_exit(Copy& copy, int status, Nanoseconds now) {
    if (status != 0) {
      fail(tells_of_full_memory(copy.last_words) ? Outcome::out_of_memory : Outcome::failed,
           fmt::format("exit status {}{}", status, last_complaint(copy)));
    } else if (whole_runs()) {
      copy.marks.push_back(now);
      advance(now);
      if (!over_) start(copy);
    } else if (all_made(1)) {
      over_ = true;  // from here on the others would have more of the GPU
    } else if (copy.marks.empty()) {
      fail(Outcome::failed, fmt::format("it ended without printing \"{}\"", job_.step_text));
    } else {
      fail(Outcome::failed, "it ended before every copy had made a timed step");
    }
  }

  void advance(Nanoseconds now) {
    if (!released_ && all([](const Copy& copy) { return copy.ready; })) {
      for (Copy& copy : copies_) copy.process->send_line();
      released_ = true;
    }
    if (!opened_ && all([](const Copy& copy) { return !copy.marks.empty(); })) opened_ = now + job_.settle;
    if (all_made(whole_runs() ? 1 : kFewestSteps) && now >= *opened_ + job_.timed) over_ = true;
  }

  void fail(Outcome outcome, std::string why) {
    over_ = true;
    if (result_.row.outcome == Outcome::out_of_memory) return;  // the likely cause of whatever else went wrong
    result_.row.outcome = outcome;
    result_.row.failure = std::move(why);
  }

  const CopiesJob& job_;
  std::vector<Copy> copies_;
  CopiesResult result_;
  bool released_ = false;
  std::optional<Nanoseconds> opened_;  // when timing starts
  bool over_ = false;
};

}  // namespace

CopiesResult run_copies(const CopiesJob& job, int copies, const std::function<void()>& tick) {
  return RunningCopies(job, copies).run(tick);
}

}  // namespace gpuwhy::bench
