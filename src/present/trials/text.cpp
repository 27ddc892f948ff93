#include "base/text.hpp"

#include <filesystem>

#include "base/format.hpp"
#include "present/place.hpp"
#include "present/report/sections.hpp"
#include "present/trials/tryout.hpp"
#include "present/trials/wording.hpp"
#include "present/writers/writers.hpp"

namespace gpuwhy {
namespace {

constexpr double kNotableSpread = 1.05;  // of the slowest run as it is to the fastest

bool is_unsteady(const Tryout& tryout) {
  return std::ranges::max(tryout.baseline_runs_ns) >= kNotableSpread * std::ranges::min(tryout.baseline_runs_ns);
}

std::string times_text(double speedup) { return fmt::format("{:.{}f}", speedup, speedup < 2 ? 2 : 1); }

bool was_cut_short(const Trial& trial) {
  return trial.cause == TrialCause::budget || trial.cause == TrialCause::interrupted;
}

std::string verdict_of(const Tryout& tryout) {
  const std::string step = format_duration(tryout.baseline.step.ns);
  if (tryout.best) {
    const auto [fastest, slowest] = std::ranges::minmax(tryout.baseline_runs_ns);
    const std::string times =
        is_unsteady(tryout) ? times_text(fastest / tryout.best_ns()) + " to " + times_text(slowest / tryout.best_ns())
                            : times_text(tryout.speedup());
    return fmt::format("{} times as fast: a step goes from {} to {}", times, step, format_duration(tryout.best_ns()));
  }
  const auto is_open = [](const Trial& trial) {
    return trial.verdict != TrialVerdict::no_gain && trial.cause != TrialCause::nothing_to_change;
  };
  if (tryout.end != SearchEnd::done || std::ranges::any_of(tryout.trials, was_cut_short)) {
    return fmt::format("nothing faster was found so far; a step takes {}", step);
  }
  if (tryout.chosen_by_user || tryout.sick_card || std::ranges::any_of(tryout.trials, is_open)) {
    return fmt::format("nothing was kept; a step takes {}", step);
  }
  if (!tryout.report || tryout.report->plan.too_short)
    return fmt::format("there is no plan to try; a step takes {}", step);
  if (tryout.report->verdict == JobVerdict::unknown || tryout.report->plan.unjudged >= kMuchUnjudged) {
    return fmt::format("no switch was found for its step of {}, but too little is known to call it tuned", step);
  }
  return fmt::format("this job is already tuned{}: no switch shortens its step of {}",
                     tryout.left_to_user().empty() ? "" : " as far as switches go", step);
}

std::string likeness_text(const Agreement& agreement) {
  constexpr std::string_view kWords[] = {"same", "similar", "differs", "not compared", "not compared"};
  return std::string(kWords[static_cast<std::size_t>(agreement.likeness)]);
}

std::string outcome_text(const Trial& trial, const Tryout& tryout) {
  const auto replaces = [&](const Trial& later) {
    const bool has_it = std::ranges::count(later.actions, trial.actions.back()) > 0;
    return later.verdict == TrialVerdict::faster && (!has_it || (later.actions.back() == trial.actions.back()));
  };
  if (trial.verdict == TrialVerdict::faster &&
      std::any_of(&trial + 1, std::to_address(tryout.trials.end()), replaces)) {
    return "outdone below";
  }
  const std::string word(verdict_text(trial));
  return trial.pays_after_steps ? fmt::format("{}; pays after {}", word, format_count(*trial.pays_after_steps, "step"))
                                : word;
}

std::string measured_text(std::optional<double> saving) {
  return saving ? fmt::format("{}%", std::lround(100 * *saving)) : std::string(kUnknown);
}

Section trials_section(const Tryout& tryout) {
  const bool trains =
      std::ranges::none_of(tryout.trials,
                           [](const Trial& trial) { return trial.agreement.quantity == Quantity::output; }) &&
      tryout.step_kind >= StepKind::backward;
  Table table{{{"", kLeft},
               {"predicted"},
               {"measured"},
               {"step"},
               {"memory"},
               {trains ? "loss" : "output", kLeft},
               {"", kLeft}}};
  table.add({"as it is", "", "", format_duration(tryout.baseline.step.ns), format_bytes(tryout.baseline.peak_bytes)});
  std::vector<Block> notes;
  bool stacked = false;
  for (const Trial& trial : tryout.trials) {
    const std::optional<Measured>& measured = trial.measured;
    const std::string label = trial_label(trial);
    table.add({(stacked ? "+ " : "") + label, format_percent(trial.predicted_saving), measured_text(trial.saving),
               format_duration(measured ? std::optional(measured->step.ns) : std::nullopt),
               format_bytes(measured ? measured->peak_bytes : std::nullopt),
               measured ? likeness_text(trial.agreement) : "", outcome_text(trial, tryout)});
    stacked = stacked || trial.verdict == TrialVerdict::faster || trial.cause == TrialCause::drift;
    if (const std::string reason = reason_text(trial); !reason.empty()) {
      notes.emplace_back(Note{fmt::format("{}: {}{}", label, shorten(reason, 300), reason.ends_with('.') ? "" : ".")});
    }
  }
  notes.insert(notes.begin(), table);
  return {"Trials", notes};
}

std::string step_text(const Tryout& tryout) {
  constexpr std::string_view kEnds[] = {
      "a call of the model", "a call of generate()", "a backward pass", "the optimizer's step",
      "a graph's replay",    "gpuwhy.step()",        "an event"};
  const std::string place = place_text(tryout.step_site);
  std::vector<std::string> runs;
  runs.reserve(tryout.baseline_runs_ns.size());
  for (const double ns : tryout.baseline_runs_ns) runs.push_back(format_duration(ns));
  return fmt::format("A step ends with {}{}{}. As it is, it took {}.",
                     kEnds[static_cast<std::size_t>(tryout.step_kind)], place.empty() ? "" : " at " + place,
                     tryout.ranks > 1 ? fmt::format(", in each of {} ranks", tryout.ranks) : "", join(runs, ", then "));
}

std::string check_text(const Agreement& agreement) {
  std::vector<std::string> quantities;
  for (const Quantity one : agreement.compared) {
    quantities.push_back(fmt::format("{}{}", quantity_text(one), one == Quantity::loss ? "es" : "s"));
  }
  const std::string what = join(quantities, " and ");
  switch (agreement.likeness) {
    case Likeness::not_compared:
      return "Nothing could be compared: the program showed no loss and no output. Check its results yourself.";
    case Likeness::too_noisy:
      return "Nothing could be compared: the program's own results vary too much from run to run, or with its random "
             "numbers. Check them yourself.";
    case Likeness::similar:
      return fmt::format(
          "It draws other random numbers. Its first {} differ no more than they do with other seeds, "
          "which is no proof of convergence.",
          what);
    default:
      return fmt::format("The first {} agree, which is no proof of {}.", what,
                         agreement.quantity == Quantity::output ? "accuracy" : "convergence");
  }
}

void add_small_print(const Tryout& tryout, std::vector<Block>& blocks) {
  blocks.emplace_back(Note{step_text(tryout)});
  if (tryout.best) blocks.emplace_back(Note{check_text(tryout.trials[*tryout.best].agreement)});
  if (tryout.compile_ns() > 0) {
    const bool several = tryout.trials[*tryout.best].actions.size() > 1 && tryout.pays_after_steps();
    const std::string together =
        several ? ", which all changes together win back in " + format_count(*tryout.pays_after_steps(), "step") : "";
    blocks.emplace_back(Note{fmt::format("Compiling takes {}{}.", format_duration(tryout.compile_ns()), together)});
  }
  const auto warn = [&](const std::string& text) { blocks.emplace_back(Paragraph{text, Tone::warn}); };
  if (is_unsteady(tryout)) {
    const auto [fastest, slowest] = std::ranges::minmax(tryout.baseline_runs_ns);
    warn(fmt::format(
        "The program's own speed varied by {} from run to run, so these figures are no more exact than that.",
        format_percent(slowest / fastest - 1)));
  }
  if (tryout.sick_card) warn("This card was held far below its clock; gpuwhy run says more. Try on another.");
  if (tryout.end == SearchEnd::interrupted) warn("These are the results up to the interruption.");
  if (tryout.end == SearchEnd::budget) warn("The budget ran out; a larger --budget may find more.");
  if (tryout.end != SearchEnd::done || tryout.chosen_by_user || tryout.sick_card) return;
  if (!tryout.report) warn("The last trace gave no plan, so more may be possible; gpuwhy run says why.");
}

Section left_section(const Tryout& tryout) {
  std::vector<RankedItem> items;
  for (const PlanEntry& entry : tryout.left_to_user()) {
    std::vector<std::string> about{std::string(name_of(entry.action.id)), place_text(entry.site)};
    std::erase(about, "");
    items.push_back({.title = words_of(entry.action, entry.program),
                     .detail = entry.reason,
                     .saving = saving_range(entry.saving, tryout.best_ns()),
                     .about = join(about, " · "),
                     .brief = fmt::format("{} ({})", name_of(entry.action.id), format_percent(entry.saving.share))});
  }
  return {"Left to you, as they take an edit",
          {items},
          Section::Standing::announced,
          "estimated saving per step, each alone"};
}

// Code keeps its tabs and is never wrapped, so that it can be pasted.
std::string code_text(std::string_view line) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(line, '\t')) parts.push_back(printable(part));
  return join(parts, "\t") + '\n';
}

std::string edit_text(const SourceEdit& edit, const Console& console) {
  std::error_code failure;
  const std::string near = std::filesystem::path(edit.file).lexically_relative(std::filesystem::current_path(failure));
  const std::string file = near.empty() || near.starts_with("..") ? edit.file : near;
  const std::string lines = edit.removed.size() > 1
                                ? fmt::format("lines {} to {}", edit.line, edit.line + std::ssize(edit.removed) - 1)
                                : fmt::format("line {}", edit.line);
  const std::vector<std::string_view> request = split(edit.request, '\n');
  const std::string title = !edit.request.empty()
                                ? fmt::format("{}{}", file.empty() ? "" : file + ", near " + lines + ": ", request[0])
                            : edit.removed.empty() ? fmt::format("{}, after {}:", file, lines)
                            : edit.added.empty() ? fmt::format("{}: remove {}, {}", file, lines, trim(edit.removed[0]))
                                                 : fmt::format("{}, in the place of {}:", file, lines);
  std::string text = console.paint(Tone::dim, "# " + printable(title)) + '\n';
  for (const std::string& line : edit.added) text += code_text(line);
  for (std::size_t i = 1; i < request.size(); ++i) text += code_text(request[i]);
  return text;
}

}  // namespace

std::string tryout_text(const Tryout& tryout, const std::vector<std::string>& command,
                        const std::optional<std::string>& recipe, const Console& console) {
  Section trials = trials_section(tryout);
  add_small_print(tryout, trials.blocks);
  std::string text = terminal_text(Document{{tryout.device, verdict_of(tryout)}, {trials}}, console);
  if (tryout.best) {
    text += '\n' + console.paint(Tone::bold, "To keep it, make these changes") + '\n';
    for (const SourceEdit& edit : tryout.trials[*tryout.best].edits) text += edit_text(edit, console);
    if (recipe) {
      std::vector<std::string> words{"gpuwhy", "run", "--apply", *recipe, "--"};
      words.insert(words.end(), command.begin(), command.end());
      text += '\n' + console.paint(Tone::bold, "Or, with no edit: ") + printable(shell_line(words)) + '\n';
    }
  }
  if (!tryout.left_to_user().empty()) text += terminal_text(left_section(tryout), console);
  return text;
}

}  // namespace gpuwhy
