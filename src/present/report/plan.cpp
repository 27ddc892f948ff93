// What to change, best first.
#include <algorithm>

#include "analysis/findings/catalogue.hpp"
#include "base/text.hpp"
#include "present/place.hpp"
#include "present/report/sections.hpp"

namespace gpuwhy {
namespace {

std::string without_a_plan(const Report& report, const GpuLedger& ledger) {
  if (report.plan.too_short) {
    return "This run is too short to tell start-up from work, so no change is ranked. Record at least three later "
           "steps.";
  }
  switch (report.verdict) {
    case JobVerdict::healthy:
      return "This job is healthy: no known fix would save 3% of its time.";
    case JobVerdict::unknown:
      return "No fix was found, but too little is known of these kernels to call the job healthy.";
    case JobVerdict::stalled:
      return "Most of the time is pauses that no fix is ranked for; see the warning. If they are warm-up, record later "
             "steps.";
    case JobVerdict::fixable:
      return "No fix for its speed was found.";
    case JobVerdict::inefficient:
      break;
    default:
      return "No fix for its speed was found, but a GPU had errors.";
  }
  Ledger losses = ledger;
  losses[Line::useful] = 0;
  return fmt::format(
      "No known fix would save 3% of the time. The largest loss is {}, at {}; --kernels shows each kernel.",
      label_of(losses.largest()), format_percent(ledger.share(losses.largest())));
}

std::string_view risk_text(SideEffect risk) {
  constexpr std::string_view kTexts[] = {"", "changes rounding", "lowers precision", "needs more memory",
                                         "changes training"};
  return kTexts[static_cast<std::size_t>(risk)];
}

double length_of(const View& view) { return view.report.plan.length_ns.value_or(view.gpu.step_ns()); }

RankedItem item_of(const PlanEntry& entry, const View& view) {
  const Report& report = view.report;
  const Finding* cause = entry.causes.size() == 1 && !entry.whole_model ? &report.findings[entry.causes[0]] : nullptr;
  std::vector<std::string> about{std::string(name_of(entry.action.id)), label_among_several(report, entry.gpu),
                                 cause != nullptr && cause->actions[0].action == entry.action ? cause->where : "",
                                 place_text(entry.site), std::string(risk_text(risk_of(entry.action, entry.program)))};
  std::erase(about, "");
  return {.title = words_of(entry.action, entry.program),
          .detail_label = "Why",
          .detail = entry.reason,
          .saving = saving_range(entry.saving, length_of(view)),
          .about = join(about, " · "),
          .caveat = entry.caveat,
          .brief = fmt::format("{} ({})", name_of(entry.action.id), format_percent(entry.saving.share))};
}

bool can_be_tried(const PlanEntry& entry) {
  return entry.program.vendor != Vendor::amd && is_automatic(entry.action, entry.program);
}

std::string total_text(const Saving& total, const View& view) {
  const double length = length_of(view);
  if (total.basis != SavingBasis::window) return fmt::format("All together they save {}.", saving_range(total, length));
  return fmt::format("All together: {} to {}.", format_duration(length),
                     format_duration_range((1 - total.high) * length, (1 - total.low) * length));
}

}  // namespace

Section plan_section(const View& view) {
  const Report& report = view.report;
  const Plan& plan = report.plan;
  if (!view.gpu.ledger) return {};
  std::vector<RankedItem> items;
  items.reserve(plan.entries.size());
  for (const PlanEntry& entry : plan.entries) items.push_back(item_of(entry, view));
  if (!items.empty() && plan.unjudged >= kMuchUnjudged) {
    items[0].caveat = trim(fmt::format("{} Too little is known of {} of the time, so a better change may be missing.",
                                       items[0].caveat, format_percent(plan.unjudged)));
  }
  std::vector<std::string> causes;
  for (const Finding& finding : report.findings) {
    RankedItem item = finding_item(finding, report);
    if (!finding.risk) causes.push_back(item.brief);
    if (finding.risk && view.room.one_screen) items.push_back(std::move(item));
  }

  Section section{"Fix first"};
  if (plan.entries.empty()) {
    section.blocks.emplace_back(Paragraph{without_a_plan(report, *view.gpu.ledger), Tone::bold});
  } else {
    section.standing = Section::Standing::announced;
    section.aside = view.gpu.steps() > 0 ? "estimated saving per step, each alone" : "estimated saving, each alone";
  }
  if (!items.empty()) section.blocks.emplace_back(std::move(items));
  std::vector<std::string> closing;
  if (plan.entries.size() > 1 && plan.total) closing.push_back(total_text(*plan.total, view));
  if (std::ranges::any_of(plan.entries, can_be_tried)) {
    closing.push_back(fmt::format("To measure {}: gpuwhy try -- {}", plan.entries.size() > 1 ? "them" : "it",
                                  report.command.empty() ? "python train.py" : shell_line(report.command)));
  }
  if (!closing.empty()) section.blocks.emplace_back(Note{join(closing, " ")});
  if (!plan.entries.empty() && plan.overhead_guessed) {
    section.blocks.emplace_back(Note{
        fmt::format("These take the job to need {} without the profiler, which is an estimate{}.",
                    format_duration(length_of(view)), view.gpu.steps() > 0 ? "; --step-ms gives the true time" : "")});
  }
  if (view.room.one_screen && !causes.empty()) section.blocks.emplace_back(Note{"Causes: " + join(causes, ", ") + "."});
  return section;
}

}  // namespace gpuwhy
