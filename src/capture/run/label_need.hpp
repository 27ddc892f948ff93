#pragma once

#include "capture/run/progress.hpp"

namespace gpuwhy::run {

// Whether one process is to be labelled. Each window begins so, until a few steps have been, and the steps after those
// are timed. It is labelled again if work appears that those steps lacked.
class LabelNeed {
 public:
  bool wanted() const { return on_; }
  void add(const record::Activity& activity, const StringPool& names);

 private:
  void add_unlabelled(const record::Activity& activity);
  bool has_enough() const;

  bool on_ = true;
  int turns_ = 1;
  Progress labelled_;
  std::int64_t launches_ = 0;  // in this turn
  int optimizer_steps_ = 0;    // in this turn
  bool has_optimizer_step_ = false, lacks_optimizer_step_ = false;
  double busy_ns_ = 0;                            // since the last turn
  std::unordered_map<NameId, double> missed_ns_;  // by kernels that were never labelled
};

}  // namespace gpuwhy::run
