#include "capture/run/label_need.hpp"

namespace gpuwhy::run {
namespace {

constexpr int kMostTurns = 6;
constexpr std::int64_t kLongestTurn = 100'000;  // launches
constexpr int kRepeats = 3;
// Enough even where shapes never repeat, or each step has two optimizers.
constexpr int kEnoughOptimizerSteps = 5;
// So that a model's layers do not pass for steps.
constexpr Amount kLeastWithoutNews{2'000, 1.0 * kSecond};
constexpr double kMostMissed = 0.02;  // of the kernels' time

}  // namespace

void LabelNeed::add(const record::Activity& activity, const StringPool& names) {
  const int steps = optimizer_steps_in(activity, names);
  optimizer_steps_ += steps;
  if (on_) {
    has_optimizer_step_ = has_optimizer_step_ || steps > 0;
    labelled_.add(activity, names);
    launches_ += std::ssize(activity.work);
    on_ = !has_enough();
    if (on_) return;
    busy_ns_ = 0;
    missed_ns_.clear();
    return;
  }
  add_unlabelled(activity);
  lacks_optimizer_step_ = steps > 0 && !has_optimizer_step_;  // as under gradient accumulation
  double missed = 0;
  for (const auto& [name, ns] : missed_ns_) missed += ns;
  if (turns_ == kMostTurns || (!lacks_optimizer_step_ && missed <= kMostMissed * busy_ns_)) return;
  on_ = true;
  ++turns_;
  labelled_.restart();
  launches_ = optimizer_steps_ = 0;
}

void LabelNeed::add_unlabelled(const record::Activity& activity) {
  for (const record::KernelOrCopy& work : activity.work) {
    if (work.kind != EventKind::kernel) continue;
    busy_ns_ += static_cast<double>(work.duration);
    if (!labelled_.knows(work.name)) missed_ns_[work.name] += static_cast<double>(work.duration);
  }
}

bool LabelNeed::has_enough() const {
  if (launches_ >= kLongestTurn || optimizer_steps_ >= kEnoughOptimizerSteps) return true;
  if (lacks_optimizer_step_ && optimizer_steps_ < 2) return false;
  const Amount calm = labelled_.since_news();
  const bool settled = calm.launches >= kLeastWithoutNews.launches || calm.busy_ns >= kLeastWithoutNews.busy_ns;
  return settled && labelled_.repeats(kRepeats);
}

}  // namespace gpuwhy::run
