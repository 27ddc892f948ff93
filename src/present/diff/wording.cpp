#include "present/diff/wording.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "present/place.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostKinds = 6;
constexpr std::size_t kMostKernels = 8;
// Of the longer run's time: a kernel that changed by less has not moved.
constexpr double kLeastMove = 0.005;

std::string time_text(std::optional<double> ns) { return ns && std::abs(*ns) <= 0.5 ? "0" : format_duration(ns); }

std::string signed_time(double ns) { return (ns > 0.5 ? "+" : "") + time_text(ns); }

std::string signed_percent(double share) {
  return fmt::format("{:+.{}f}%", share * 100, std::abs(share) < 0.2 ? 1 : 0);
}

Table change_table(std::string_view subject) {
  return {.columns = {{std::string(subject), kLeft}, {"before"}, {"after"}, {"change"}}};
}

std::vector<Cell> change_row(std::string label, const Change& ns) {
  return {std::move(label), time_text(ns.before), time_text(ns.after), signed_time(ns.delta())};
}

bool moved(const Diff& diff, const Change& ns) {
  return std::abs(ns.delta()) >= kLeastMove * std::max(diff.time_ns.before, diff.time_ns.after);
}

Table phases_table(const Diff& diff) {
  Table table = change_table("phase, per token");
  for (const PhaseChange& change : diff.phases) {
    if (table.rows.size() == kMostKernels) break;
    table.add(change_row(phase_label(change), change.each_ns));
    table.rows.back().cells.back() = signed_percent(change.ratio() - 1);
  }
  return table;
}

Table ledger_table(const Diff& diff) {
  Table table = change_table(diff.basis == Basis::step ? "ledger, per step" : "ledger");
  std::array lines = kLines;
  std::ranges::stable_sort(lines,
                           [&](Line a, Line b) { return std::abs(diff[a].delta()) > std::abs(diff[b].delta()); });
  for (const Line line : lines) {
    if (diff[line].before < 0.5 && diff[line].after < 0.5) continue;
    const std::optional<double> before = line_time(diff, line, &Change::before);
    const std::optional<double> after = line_time(diff, line, &Change::after);
    table.add({std::string(label_of(line)), time_text(before), time_text(after),
               before && after ? signed_time(diff[line].delta()) : std::string(kUnknown)});
  }
  table.add(change_row("total", diff.time_ns));
  return table;
}

Table sites_table(const Diff& diff) {
  Table table = change_table("lines that moved, with their idle time");
  for (const SiteChange& change : diff.sites) {
    if (table.rows.size() == kMostKinds || !moved(diff, change.total_ns())) break;
    const std::string label(trim(place_text(change.site) + ' ' + shorten(change.name, 40)));
    table.add(change_row(label.empty() ? "unknown" : label, change.total_ns()));
  }
  return table;
}

Table kinds_table(const Diff& diff) {
  Table table = change_table("kinds of kernel that moved");
  for (const CategoryChange& kind : diff.categories) {
    if (table.rows.size() == kMostKinds || !moved(diff, kind.time_ns)) break;
    table.add(change_row(std::string(name_of(kind.category)), kind.time_ns));
  }
  return table;
}

Table kernels_table(const Diff& diff) {
  Table table = change_table("kernels that moved");
  table.columns.push_back({"calls"});
  const auto calls = [](double count) { return fmt::format("{:.10g}", std::round(count * 10) / 10); };
  Change rest;
  for (const KernelChange& kernel : diff.kernels) {
    if (table.rows.size() == kMostKernels || !moved(diff, kernel.time_ns)) {
      rest = {rest.before + kernel.time_ns.before, rest.after + kernel.time_ns.after};
      continue;
    }
    const std::string op = kernel.op.empty() ? "" : fmt::format(" ({})", shorten(kernel.op, 40));
    table.add(change_row(shorten(kernel.short_name, 60) + op, kernel.time_ns));
    table.rows.back().cells.back() = fmt::format("{} → {}", calls(kernel.calls.before), calls(kernel.calls.after));
  }
  if (const std::size_t others = diff.kernels.size() - table.rows.size(); others > 0 && !table.rows.empty()) {
    table.add(change_row(format_count(others, "other kernel"), rest));
  }
  return table;
}

std::string percent_range(const Saving& saving) { return format_percent_range(saving.low, saving.high); }

}  // namespace

std::string_view name_of(Diff::Verdict verdict) {
  return verdict == Diff::Verdict::faster ? "faster" : verdict == Diff::Verdict::slower ? "slower" : "noise";
}

std::string_view name_of(FindingChange::Status status) {
  constexpr std::array<std::string_view, 4> kNames{"gone", "smaller", "remains", "new"};
  return kNames[static_cast<std::size_t>(status)];
}

std::string diff_headline(const Diff& diff) {
  const Change& ns = diff.time_ns;
  const std::string_view what = diff.basis == Basis::step     ? "a step"
                                : diff.basis == Basis::window ? "the window"
                                                              : "the kernels' time";
  const std::string change = signed_percent(diff.slowdown());
  const std::string move = diff.phases.empty()
                               ? fmt::format("{} went from {} to {} ({})", what, format_duration(ns.before),
                                             format_duration(ns.after), change)
                               : fmt::format("the time for the same tokens changed by {}", change);
  if (diff.verdict == Diff::Verdict::noise) {
    return fmt::format("No real change: {}, within the noise of ±{:.1f}%", move, diff.noise_ns / ns.before * 100);
  }
  const double ratio = 1 + diff.slowdown();
  return fmt::format("{}× {}: {}", format_number(std::max(ratio, 1 / ratio)), name_of(diff.verdict), move);
}

std::string phase_label(const PhaseChange& change) {
  const std::string before = fmt::format("{:.0f}", change.batch.before),
                    after = fmt::format("{:.0f}", change.batch.after);
  return fmt::format("{} at batch {}{}", name_of(change.phase), before == after ? before : before + " → " + after,
                     change.by_token ? "" : ", per request");
}

std::string run_line(const RunSummary& run) {
  std::string line = run.inputs;
  if (!run.gpu.empty()) line += " · " + (run.gpus > 1 ? fmt::format("{} × ", run.gpus) : "") + run.gpu;
  if (run.steps > 0) line += " · " + format_count(run.steps, "step");
  if (run.step_deviation_ns) line += ", ±" + time_text(run.step_deviation_ns);
  return line;
}

std::string gate_line(const Diff& diff, double limit) {
  const std::string sizes =
      fmt::format("the change is {}, and the limit is +{:g}%", signed_percent(diff.slowdown()), limit * 100);
  if (diff.slower_by_more_than(limit)) return fmt::format("Gate failed: {}.", sizes);
  if (diff.slowdown() > limit) return fmt::format("Gate passed, as noise: {}. Record more steps to be sure.", sizes);
  return fmt::format("Gate passed: {}.", sizes);
}

std::string saving_line(const FindingChange& finding) {
  std::string left =
      finding.saving_ns.after > 0 ? fmt::format("about {} to gain", format_duration(finding.saving_ns.after)) : "";
  if (finding.status == FindingChange::Status::remains && !left.empty()) {
    return fmt::format("{} (before: {})", left, format_duration(finding.saving_ns.before));
  }
  if (!finding.fixed()) return left;
  if (finding.saving_ns.before <= 0) return {};
  std::string line = "predicted " + format_duration_range(finding.predicted_low_ns, finding.predicted_high_ns);
  if (const std::optional<double> real = finding.real_saving_ns) {
    line += fmt::format(", {} about {}", *real < 0 ? "lost" : "saved", format_duration(std::abs(*real)));
  }
  return left.empty() ? line : line + ", still " + left;
}

Table plan_table(const Diff& diff) {
  Table table{.columns = {{"planned change", kLeft}, {"line", kLeft}, {"predicted"}, {"now", kLeft}}};
  for (const auto& [entry, again] : diff.plan.changes) {
    table.add({std::string(name_of(entry.action.id)), place_text(entry.site), percent_range(entry.saving),
               again ? "still offered, for " + percent_range(*again) : "no longer offered"});
  }
  if (std::ranges::all_of(table.rows, [](const Table::Row& row) { return row.cells[1].text.empty(); }))
    table.drop_column(1);
  return table;
}

std::string plan_line(const Diff& diff) {
  if (!diff.plan.predicted) return "";
  const double real = -diff.slowdown();
  return fmt::format("What is no longer offered was predicted to save {}. The second run {} {}.",
                     percent_range(*diff.plan.predicted), real < 0 ? "lost" : "saved", format_percent(std::abs(real)));
}

std::vector<Table> diff_tables(const Diff& diff) {
  return {phases_table(diff), ledger_table(diff), sites_table(diff), kinds_table(diff), kernels_table(diff)};
}

std::optional<double> line_time(const Diff& diff, Line line, double Change::*side) {
  const std::vector<Line>& unmeasured = (side == &Change::before ? diff.before : diff.after).unmeasured;
  if (std::ranges::find(unmeasured, line) != unmeasured.end()) return std::nullopt;
  return diff[line].*side;
}

}  // namespace gpuwhy
