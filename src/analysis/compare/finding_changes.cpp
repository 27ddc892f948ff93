#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/compare/diff.hpp"
#include "analysis/kernels/kernel_class.hpp"

namespace gpuwhy {
namespace {

using Status = FindingChange::Status;

// A finding counts as partly fixed once this much of its predicted saving, or less, is left.
constexpr double kLeftWhenSmaller = 0.5;

// What the first run's findings of one cause were about.
struct Subject {
  FindingChange change;
  Ledger claimed;
  std::set<std::string_view> kernels;

  double expected_ns() const { return std::max(0.0, -change.saving_ns.delta()); }
};

// The lines whose time belongs to no particular kernel.
bool is_outside_kernels(Line line) { return line < Line::useful || line == Line::throttled; }

bool is_judged_by_lines(const Subject& subject) {
  return subject.claimed.total() > 0 && is_outside_kernels(subject.claimed.largest());
}

// A fix replaces kernels with others of the same family.
Category family_of(Category category) {
  if (category == Category::matmul || category == Category::convolution) return Category::matmul;
  if (category == Category::attention || category == Category::softmax) return Category::attention;
  return category == Category::communication || category == Category::transfer ? category : Category::elementwise;
}

std::vector<Subject> pair_findings(const Report& before, const Report& after, const Change& time_ns) {
  std::vector<Subject> subjects;
  const auto subject_of = [&](const Finding& finding) -> Subject& {
    for (Subject& subject : subjects) {
      if (subject.change.cause == finding.cause) return subject;
    }
    return subjects.emplace_back(Subject{.change = {.cause = finding.cause, .status = Status::appeared}});
  };
  // Backwards, so that the text which stays is that of the largest finding of each cause.
  for (auto finding = before.findings.rbegin(); finding != before.findings.rend(); ++finding) {
    Subject& subject = subject_of(*finding);
    subject.change.status = Status::gone;
    subject.change.summary = finding->summary;
    subject.change.fix = fix_of(*finding);
    subject.change.saving_ns.before += finding->saving.share * time_ns.before;
    subject.change.predicted_low_ns += finding->saving.low * time_ns.before;
    subject.change.predicted_high_ns += finding->saving.high * time_ns.before;
    subject.claimed += finding->claimed;
    for (const std::size_t row : finding->kernels) subject.kernels.insert(before.gpus[finding->gpu].kernels[row].name);
  }
  for (const Finding& finding : after.findings)
    subject_of(finding).change.saving_ns.after += finding.saving.share * time_ns.after;
  for (auto finding = after.findings.rbegin(); finding != after.findings.rend(); ++finding) {
    FindingChange& change = subject_of(*finding).change;
    if (change.status == Status::gone) {
      const bool smaller = change.saving_ns.after < kLeftWhenSmaller * change.saving_ns.before;
      change.status = smaller ? Status::smaller : Status::remains;
    }
    if (change.status == Status::smaller) continue;
    change.summary = finding->summary;
    change.fix = fix_of(*finding);
  }
  return subjects;
}

// Shares `saved_ns` among the findings in proportion to `weight`.
template <typename Weight>
void share_out(double saved_ns, std::vector<Subject>& subjects, const Weight& weight) {
  double total = 0;
  for (const Subject& subject : subjects) total += weight(subject);
  for (Subject& subject : subjects) {
    if (total > 0 && subject.change.real_saving_ns)
      *subject.change.real_saving_ns += saved_ns * weight(subject) / total;
  }
}

// What is left of a fall once its family's rises are charged to it, in proportion.
struct Flow {
  double fell = 0;
  double rose = 0;

  void add(const Change& ns) { (ns.delta() < 0 ? fell : rose) += std::abs(ns.delta()); }
  double net_saving(const Change& ns) const { return ns.delta() < 0 ? -ns.delta() * (1 - rose / fell) : 0; }
};

// Stalls and gaps are one family: a host that stalls less has less time to run ahead.
void credit_lines(const Diff& diff, std::vector<Subject>& subjects) {
  Flow idle;
  idle.add(diff[Line::host_stall]);
  idle.add(diff[Line::launch_gaps]);
  for (const Line line : kLines) {
    if (!is_outside_kernels(line)) continue;
    const bool is_idle = line == Line::host_stall || line == Line::launch_gaps;
    share_out(is_idle ? idle.net_saving(diff[line]) : -diff[line].delta(), subjects, [&](const Subject& subject) {
      return is_judged_by_lines(subject) ? subject.expected_ns() * subject.claimed[line] / subject.claimed.total() : 0;
    });
  }
}

void credit_kernels(const Diff& diff, std::vector<Subject>& subjects) {
  std::map<Category, Flow> families;
  for (const KernelChange& kernel : diff.kernels) families[family_of(kernel.category)].add(kernel.time_ns);
  for (const KernelChange& kernel : diff.kernels) {
    share_out(families[family_of(kernel.category)].net_saving(kernel.time_ns), subjects, [&](const Subject& subject) {
      return !is_judged_by_lines(subject) && subject.kernels.contains(kernel.name) ? subject.expected_ns() : 0;
    });
  }
}

}  // namespace

std::vector<FindingChange> finding_changes(const Report& before, const Report& after, const Diff& diff) {
  std::vector<Subject> subjects = pair_findings(before, after, diff.time_ns);
  for (Subject& subject : subjects) {
    const bool traceable = is_judged_by_lines(subject) || !subject.kernels.empty();
    if (subject.change.fixed() && subject.expected_ns() > 0 && traceable) subject.change.real_saving_ns = 0;
  }
  credit_lines(diff, subjects);
  credit_kernels(diff, subjects);

  std::vector<FindingChange> changes;
  changes.reserve(subjects.size());
  for (Subject& subject : subjects) changes.push_back(std::move(subject.change));
  const auto order = [](const FindingChange& change) {
    return std::pair(change.status, change.fixed() ? -change.saving_ns.before : -change.saving_ns.after);
  };
  std::ranges::stable_sort(changes, [&](const auto& a, const auto& b) { return order(a) < order(b); });
  return changes;
}

}  // namespace gpuwhy
