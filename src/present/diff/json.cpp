// The diff as JSON, and the page that draws the same document.
#include <span>

#include "analysis/findings/catalogue.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "present/diff/diff.hpp"
#include "present/diff/wording.hpp"
#include "present/html/page.hpp"
#include "present/place.hpp"

namespace gpuwhy {
namespace embedded {
std::string_view diff_js();
}

namespace {

// These keep the page small.
constexpr std::size_t kMostPageKernels = 2000;
constexpr std::size_t kMostPageSites = 500;
constexpr std::size_t kLongestPageName = 1000;

void write_change(JsonWriter& json, std::string_view name, const Change& change) {
  json.object(name, [&] {
    json.field("before", change.before);
    json.field("after", change.after);
  });
}

void write_run(JsonWriter& json, std::string_view name, const RunSummary& run) {
  json.object(name, [&] {
    json.field("description", run_line(run));
    json.field("gpu", run.gpu);
    json.field("gpus", run.gpus);
    json.field("steps", run.steps);
    json.field("step_deviation_ns", run.step_deviation_ns);
    json.field("flops", run.flops);
  });
}

void write_finding(JsonWriter& json, const FindingChange& finding) {
  const auto if_fixed = [&](double ns) { return finding.fixed() ? std::optional(ns) : std::nullopt; };
  json.field("id", name_of(finding.cause));
  json.field("status", name_of(finding.status));
  json.field("summary", finding.summary);
  json.field("fix", finding.fix);
  json.field("description", saving_line(finding));
  write_change(json, "saving_ns", finding.saving_ns);
  json.field("predicted_low_ns", if_fixed(finding.predicted_low_ns));
  json.field("predicted_high_ns", if_fixed(finding.predicted_high_ns));
  json.field("real_saving_ns", finding.real_saving_ns);
}

void write_plan(JsonWriter& json, const Diff& diff) {
  json.objects("plan", diff.plan.changes, [](JsonWriter& json, const PlanChange& change) {
    const PlanEntry& entry = change.entry;
    json.field("action", name_of(entry.action.id));
    json.field("fix", words_of(entry.action, entry.program));
    json.field("source", if_any(source_of(entry.site)));
    json.field("status", change.again ? "remains" : "gone");
    json.field("saving", entry.saving.share);
    json.field("saving_low", entry.saving.low);
    json.field("saving_high", entry.saving.high);
    json.field("saving_after", change.again ? std::optional(change.again->share) : std::nullopt);
  });
  json.object_if("plan_outcome", diff.plan.predicted, [&](JsonWriter& json, const Saving& predicted) {
    json.field("predicted_low", predicted.low);
    json.field("predicted_high", predicted.high);
    json.field("saving", -diff.slowdown());
    json.field("description", plan_line(diff));
  });
}

void write_verdict(JsonWriter& json, const Diff& diff, std::optional<double> limit) {
  json.field("schema", 1);
  json.field("summary", diff_headline(diff));
  json.field("verdict", name_of(diff.verdict));
  json.field("basis", name_of(diff.basis));
  write_change(json, "time_ns", diff.time_ns);
  json.field("change", diff.slowdown());
  json.field("noise_ns", diff.noise_ns);
  json.key("gate");
  if (!limit) return json.value(std::nullopt);
  json.object([&] {
    json.field("limit", *limit);
    json.field("passed", !diff.slower_by_more_than(*limit));
    json.field("description", gate_line(diff, *limit));
  });
}

void write_account(JsonWriter& json, const Diff& diff) {
  write_run(json, "before", diff.before);
  write_run(json, "after", diff.after);
  json.object("ledger_ns", [&] {
    for (const Line line : kLines) {
      json.object(name_of(line), [&] {
        json.field("before", line_time(diff, line, &Change::before));
        json.field("after", line_time(diff, line, &Change::after));
      });
    }
  });
  json.objects("phases", diff.phases, [](JsonWriter& json, const PhaseChange& change) {
    json.field("name", name_of(change.phase));
    json.field("description", phase_label(change));
    write_change(json, "batch", change.batch);
    json.field("per", change.by_token ? "token" : "request");
    write_change(json, "time_ns", change.each_ns);
    json.field("weight", change.weight);
  });
  write_plan(json, diff);
  json.objects("findings", diff.findings, write_finding);
  json.object("categories_ns", [&] {
    for (const CategoryChange& kind : diff.categories) write_change(json, name_of(kind.category), kind.time_ns);
  });
  json.field("warnings", diff.warnings.texts());
  json.field("warning_ids", diff.warnings.ids());
}

void write_kernels(JsonWriter& json, std::span<const KernelChange> kernels, std::size_t longest_name) {
  json.objects("kernels", kernels, [&](JsonWriter& json, const KernelChange& kernel) {
    json.field("name", shorten(kernel.name, longest_name));
    json.field("short_name", shorten(kernel.short_name, longest_name));
    json.field("category", name_of(kernel.category));
    json.field("operator", shorten(kernel.op, longest_name));
    write_change(json, "calls", kernel.calls);
    write_change(json, "time_ns", kernel.time_ns);
  });
}

void write_sites(JsonWriter& json, std::span<const SiteChange> sites) {
  json.objects("sites", sites, [&](JsonWriter& json, const SiteChange& change) {
    json.field("name", if_any(change.name));
    json.field("place", if_any(place_text(change.site)));
    json.field("file", if_any(change.site.file));
    json.field("line", change.site.line > 0 ? std::optional(change.site.line) : std::nullopt);
    json.field("function", if_any(change.site.function));
    write_change(json, "time_ns", change.time_ns);
    write_change(json, "idle_ns", change.idle_ns);
  });
}

}  // namespace

std::string diff_json(const Diff& diff, std::optional<double> limit) {
  return json_document([&](JsonWriter& json) {
    write_verdict(json, diff, limit);
    write_account(json, diff);
    write_kernels(json, diff.kernels, std::string::npos);
    write_sites(json, diff.sites);
  });
}

std::string diff_page(const Diff& diff, std::optional<double> limit) {
  const std::size_t shown = std::min(diff.kernels.size(), kMostPageKernels);
  JsonWriter json(JsonWriter::Layout::compact);
  json.object([&] {
    write_verdict(json, diff, limit);
    write_account(json, diff);
    write_kernels(json, std::span(diff.kernels).first(shown), kLongestPageName);
    json.field("omitted_kernels", diff.kernels.size() - shown);
    write_sites(json, std::span(diff.sites).first(std::min(diff.sites.size(), kMostPageSites)));
    write_line_labels(json);
  });
  return render_page(diff_headline(diff), json.text(), embedded::diff_js());
}

}  // namespace gpuwhy
