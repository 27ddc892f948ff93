#pragma once

#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "model/string_pool.hpp"
#include "record/labels.hpp"

namespace gpuwhy::run {

struct Amount {
  std::int64_t launches = 0;
  double busy_ns = 0;
};

int optimizer_steps_in(const record::Activity& activity, const StringPool& names);

// How much steady work one process has shown in the open window. Work is steady from the last sign of warming up: a
// kernel that never ran before, or the building of a CUDA graph. Labelled work is slowed, and so is not steady either.
class Progress {
 public:
  void add(const record::Activity& activity, const StringPool& names);
  void add(const record::Labels& labels, const StringPool& names);
  // Starts a new window.
  void restart();

  double busy_ns() const { return window_.busy_ns; }
  bool knows(NameId kernel) const { return known_.contains(kernel); }
  // The kernels since the last that had a new name or grid.
  Amount since_news() const { return since_news_; }
  // The steady work spans this many steps, and long enough to tell them.
  bool repeats(int steps) const;
  // The steady work holds at least three whole steps, and is enough for a report; or, if `brief`, for a plan.
  bool has_enough(bool brief) const;
  // The window has grown as far as one may, whatever it holds.
  bool is_full() const;
  // About how long a step takes, once the steady work holds enough of them to tell.
  std::optional<Nanoseconds> step() const;

 private:
  struct Recurrence {
    Nanoseconds last = 0;
    Nanoseconds longest_absence = 0;
  };
  struct Steady {
    Amount amount;
    Interval time;
    std::unordered_map<NameId, Recurrence> kernels;
    std::int64_t marked_steps = 0;
    std::int64_t optimizer_steps = 0;
  };

  void add(const record::KernelOrCopy& work);
  std::optional<Nanoseconds> step_if_at_least(int steps) const;

  std::unordered_set<NameId> known_;
  std::set<std::pair<NameId, std::array<std::uint32_t, 3>>> kinds_;  // in this window
  Amount since_news_;
  int builds_without_news_ = 0;
  bool is_later_ = false;  // than the first window with work
  bool marks_steps_ = false;
  bool trains_ = false;           // its labels show a backward pass
  bool lacks_optimizer_ = false;  // none came, however long it was waited for
  Amount window_;
  Steady steady_;
};

}  // namespace gpuwhy::run
