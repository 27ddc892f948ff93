#include "analysis/trials/switches.hpp"
#include "base/json_writer.hpp"
#include "present/trials/tryout.hpp"

namespace gpuwhy {
namespace {

std::optional<double> divided(std::optional<double> value, double by) {
  return value ? std::optional(*value / by) : std::nullopt;
}

void write_names(JsonWriter& json, const std::vector<Action>& actions) {
  json.array("actions", [&] {
    for (const Action& action : actions) json.value(name_of(action.id));
  });
}

void write_parameters(JsonWriter& json, const Action& action) {
  for (const Parameter& parameter : parameters_of(action)) {
    std::visit([&](auto value) { json.field(parameter.name, value); }, parameter.value);
  }
}

void write_edit(JsonWriter& json, const SourceEdit& edit) {
  json.field("file", if_any(edit.file));
  json.field("line", edit.file.empty() ? std::nullopt : std::optional(edit.line));
  json.field("removed", edit.removed);
  json.field("added", edit.added);
  json.field("request", if_any(edit.request));
}

void write_measured(JsonWriter& json, const std::optional<Measured>& measured) {
  json.field("step_ms", measured ? std::optional(measured->step.ns / kMillisecond) : std::nullopt);
  json.field("peak_memory_bytes", measured ? measured->peak_bytes : std::nullopt);
}

void write_check(JsonWriter& json, const Agreement& agreement) {
  json.object("check", [&] {
    json.field("result", name_of(agreement.likeness));
    json.field("quantity", if_any(agreement.difference ? name_of(agreement.quantity) : ""));
    json.field("difference", agreement.difference);
    json.field("allowed", agreement.allowed);
  });
}

void write_trial(JsonWriter& json, const Trial& trial) {
  write_names(json, trial.actions);
  json.object("parameters", [&] { write_parameters(json, trial.actions.back()); });
  json.field("verdict", name_of(trial.verdict));
  json.field("cause", if_any(trial.cause == TrialCause::none ? "" : name_of(trial.cause)));
  json.field("reason", if_any(reason_text(trial)));
  json.field("predicted_saving", trial.predicted_saving);
  json.field("saving", trial.saving);
  json.field("noise", trial.noise);
  write_measured(json, trial.measured);
  json.field("compile_s", divided(trial.compile_ns, kSecond));
  json.field("pays_after_steps", trial.pays_after_steps);
  write_check(json, trial.agreement);
  json.field("steps_by_rank", trial.steps_by_rank);
  json.objects("edits", trial.edits, write_edit);
}

Trial best_of(const Tryout& tryout) {
  return tryout.best ? tryout.trials[*tryout.best] : Trial{.measured = tryout.baseline};
}

}  // namespace

std::string tryout_json(const Tryout& tryout, const std::vector<std::string>& command) {
  return json_document([&](JsonWriter& json) {
    json.field("schema", 1);
    json.field("command", command);
    json.field("device", tryout.device);
    json.field("end", name_of(tryout.end));
    json.field("seconds", tryout.seconds);
    json.object("baseline", [&] {
      write_measured(json, tryout.baseline);
      json.array("runs_ms", [&] {
        for (const double ns : tryout.baseline_runs_ns) json.value(ns / kMillisecond);
      });
      json.field("drift", tryout.drift);
      json.field("step_kind", name_of(tryout.step_kind));
      json.field("ranks", tryout.ranks);
    });
    json.object("best", [&] {
      const Trial best = best_of(tryout);
      write_names(json, best.actions);
      json.field("speedup", tryout.speedup());
      write_measured(json, best.measured);
      json.field("compile_s", divided(tryout.compile_ns(), kSecond));
      json.field("pays_after_steps", tryout.pays_after_steps());
      json.objects("edits", best.edits, write_edit);
    });
    json.objects("trials", tryout.trials, write_trial);
    json.object_if("plan", tryout.report, [&](JsonWriter& json, const Report& report) {
      json.field("verdict", name_of(report.verdict));
      json.field("sick_card", tryout.sick_card);
      json.objects("left_to_user", tryout.left_to_user(), [](JsonWriter& json, const PlanEntry& entry) {
        json.field("action", name_of(entry.action.id));
        json.field("fix", words_of(entry.action, entry.program));
        json.field("predicted_saving", entry.saving.share);
        json.field("source", if_any(source_of(entry.site)));
      });
    });
  });
}

std::string recipe_json(const Tryout& tryout) {
  return json_document([&](JsonWriter& json) {
    json.field(kRecipeKey, kRecipeVersion);
    json.objects("actions", best_of(tryout).actions, [](JsonWriter& json, const Action& action) {
      json.field("action", name_of(action.id));
      json.object("parameters", [&] { write_parameters(json, action); });
    });
    json.object("measured", [&] {
      json.field("device", tryout.device);
      json.field("speedup", tryout.speedup());
    });
  });
}

}  // namespace gpuwhy
