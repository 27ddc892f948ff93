#include "present/json/report.hpp"

#include <cmath>
#include <variant>

#include "analysis/findings/catalogue.hpp"
#include "present/json/collectives.hpp"
#include "present/json/group_fields.hpp"
#include "present/json/held_clock.hpp"

namespace gpuwhy {
namespace {

constexpr int kSchema = 1;

void write_ledger(JsonWriter& json, std::string_view key, const std::optional<GpuLedger>& ledger) {
  if (!ledger) return json.field(key, std::nullopt);
  json.object(key, [&] {
    for (const Line line : kLines) json.field(name_of(line), (*ledger)[line]);
  });
}

void write_fields(JsonWriter& json, const std::vector<Field>& fields) {
  for (const Field& field : fields) std::visit([&](auto value) { json.field(field.name, value); }, field.value);
}

void write_kernel(JsonWriter& json, const KernelRow& row) { write_fields(json, kernel_fields(row)); }
void write_site(JsonWriter& json, const Site& site) { write_fields(json, site_fields(site)); }

void write_where(JsonWriter& json, const Where& where) {
  const auto write_place = [](JsonWriter& json, const Group& group) {
    write_fields(json, place_fields(group));
    write_fields(json, spent_fields(group.spent));
  };
  json.objects("categories", where.categories, [](JsonWriter& json, const Group& category) {
    json.field("name", category.name);
    json.field("time_ns", std::llround(category.spent.time_ns));
    json.field("flops", category.spent.flops);
    json.field("bytes", category.spent.bytes);
  });
  json.objects("sites", where.sites, write_place);
  if (!where.grouping) return;
  json.field("by", name_of(*where.grouping));
  json.objects("groups", where.groups, [&](JsonWriter& json, const Group& group) {
    json.field("name", if_any(group.name));
    write_place(json, group);
  });
}

void write_means(JsonWriter& json, const Activity& activity) {
  json.field("time_ns", activity.time_ns);
  json.field("sm_active", activity.sm_active);
  json.field("tensor_active", activity.tensor_active);
  json.field("dram_active", activity.dram_active);
}

void write_activity(JsonWriter& json, const KernelActivity& activity, const CounterBaseline& baseline) {
  const auto write = [&](std::string_view key, const Activity& means) {
    json.object(key, [&] {
      write_means(json, means);
      json.field("sm_of_baseline", baseline.sm_share(means));
      json.field("tensor_of_baseline", baseline.tensor_share(means));
    });
  };
  write("all", activity.all);
  write("matmul", activity.matmul);
}

void write_layer(JsonWriter& json, const LayerComparison& beside) {
  json.field("input", beside.file);
  json.field("layer", beside.layer.name);
  json.field("width", beside.layer.width);
  json.field("tokens", beside.tokens);
  json.field("tflops", beside.layer.tflops);
  json.field("tensor_active", beside.layer.tensor_active);
  json.field("dram_active", beside.layer.dram_active);
  json.field("job_width", beside.job_width);
  json.field("job_tflops", beside.job_tflops);
  json.field("job_of_best", ratio_of(beside.job_tflops, beside.layer.tflops));
  json.field("matmul_tflops", beside.matmul_tflops);
  json.field("matmul_of_best", ratio_of(beside.matmul_tflops, beside.layer.tflops));
}

void write_phase(JsonWriter& json, const PhaseRow& row) {
  json.field("name", name_of(row.phase));
  json.field("batch", row.batch);
  json.field("steps", row.steps);
  json.field("tokens", row.tokens);
  json.field("tokens_per_second", row.tokens_per_second());
  json.field("window_ns", row.ledger.total());
  write_ledger(json, "ledger_ns", GpuLedger{row.ledger});
  json.field("between_steps_ns", row.between_steps_ns);
  json.field("flops", row.flops);
  json.field("bytes", row.bytes);
  json.field("counted", row.counted);
  json.field("measured_bytes", row.measured_bytes);
  json.field("bound", if_any(row.roof_ns ? name_of(row.memory_binds ? Bound::memory : Bound::math) : ""));
  json.field("roofline_share", row.roof_share());
}

void write_gpu(JsonWriter& json, const Report& report, const GpuReport& gpu) {
  json.field("name", if_any(gpu.name));
  json.field("rank", gpu.rank);
  json.field("index", gpu.device.index);
  json.field("host", if_any(gpu.device.host));
  json.field("input", report.inputs[gpu.input]);
  json.field("model", if_any(gpu.peaks.spec != nullptr ? gpu.peaks.spec->id : ""));
  json.field("precision", name_of(gpu.peaks.reference));
  json.field("peak_tflops", gpu.peaks.reference_tflops());
  json.field("peak_gbps", gpu.peaks.memory_gbps);
  json.field("peak_tflops_derived", gpu.peaks.tflops_derived);
  json.field("peak_gbps_derived", gpu.peaks.gbps_derived);
  json.field("attainable_tflops", gpu.peaks.good_tflops(gpu.peaks.reference));
  json.field("attainable_gbps", gpu.peaks.good_gbps());
  json.field("bench_profile", if_any(gpu.peaks.attainable ? std::string_view(gpu.peaks.attainable->file) : ""));
  const TimelineReport none;
  const TimelineReport& timeline = gpu.timeline ? *gpu.timeline : none;
  const auto timed = [&](std::int64_t value) { return gpu.timeline ? std::optional(value) : std::nullopt; };
  json.field("events", timed(timeline.events));
  json.field("span_ns", timed(timeline.span_ns));
  json.field("busy_ns", timed(timeline.busy_ns));
  json.field("window_ns", timed(timeline.window_ns));
  json.field("window_busy_ns", timed(timeline.window_busy_ns));
  json.field("steps", gpu.steps() == 0 ? std::nullopt : std::optional(gpu.steps()));
  json.field("step_source", if_any(timeline.step_source ? name_of(*timeline.step_source) : ""));
  json.field("startup_ns", timeline.startup_ns);
  json.field("overhead_ns", timeline.overhead_ns);
  json.field("collective_ns", timed(timeline.collective_ns));
  write_ledger(json, "ledger_ns", gpu.timeline ? gpu.ledger : std::nullopt);
  if (!gpu.timeline) write_ledger(json, "kernel_ledger_ns", gpu.ledger);
  json.array("unmeasured", [&] {
    for (const Line line : kLines) {
      if (!gpu.ledger || !gpu.ledger->measures(line)) json.value(name_of(line));
    }
  });
  json.field("flops", gpu.work.flops);
  json.field("sm_active", gpu.work.sm_active);
  json.field("sm_active_evidence", if_any(gpu.work.sm_active ? name_of(gpu.work.sm_active_evidence) : ""));
  json.object_if("throughput", gpu.throughput, [&](JsonWriter& json, const Throughput& throughput) {
    json.field("tokens_per_second", throughput.tokens_per_second);
    json.field("mfu", throughput.mfu);
    json.field("convention", if_any(throughput.convention));
  });
  write_telemetry(json, gpu);
  json.object_if("activity", gpu.work.activity, [&](JsonWriter& json, const KernelActivity& activity) {
    write_activity(json, activity, report.baseline.value_or(CounterBaseline{}));
  });
  json.object_if("best_case", gpu.beside_layer, write_layer);
  json.objects("kernels", gpu.kernels, write_kernel);
  write_where(json, gpu.where);
  json.objects("collectives", gpu.collectives, write_collective);
  json.objects("phases", gpu.phases, write_phase);
}

void write_saving(JsonWriter& json, const std::optional<Saving>& saving) {
  json.field("saving", saving ? std::optional(saving->share) : std::nullopt);
  json.field("saving_low", saving ? std::optional(saving->low) : std::nullopt);
  json.field("saving_high", saving ? std::optional(saving->high) : std::nullopt);
}

void write_action(JsonWriter& json, const Action& action, const Program& program) {
  json.field("action", name_of(action.id));
  json.object("parameters", [&] {
    for (const Parameter& parameter : parameters_of(action)) {
      std::visit([&](auto value) { json.field(parameter.name, value); }, parameter.value);
    }
  });
  json.field("fix", words_of(action, program));
  json.field("risk", name_of(risk_of(action, program)));
}

void write_advice(JsonWriter& json, const Advice& advice, const Program& program) {
  write_action(json, advice.action, program);
  json.field("alternative", advice.alternative);
  write_saving(json, advice.saving);
}

void write_plan_entry(JsonWriter& json, const PlanEntry& entry) {
  write_action(json, entry.action, entry.program);
  write_saving(json, entry.saving);
  json.field("saving_basis", name_of(entry.saving.basis));
  json.field("reason", entry.reason);
  json.field("caveat", if_any(entry.caveat));
  json.field("causes", entry.causes);
  json.field("source", if_any(source_of(entry.site)));
  json.object_if("site", entry.site.file.empty() ? std::nullopt : std::optional(entry.site), write_site);
  json.field("automatic", is_automatic(entry.action, entry.program));
  json.field("gpu", entry.gpu);
}

void write_plan(JsonWriter& json, const Plan& plan) {
  json.objects("plan", plan.entries, write_plan_entry);
  json.object_if("plan_total", plan.total, [](JsonWriter& json, const Saving& total) {
    write_saving(json, total);
    json.field("saving_basis", name_of(total.basis));
  });
  json.object("plan_basis", [&] {
    json.field("length_ns", plan.length_ns ? std::optional(std::llround(*plan.length_ns)) : std::nullopt);
    json.field("overhead_guessed", plan.overhead_guessed);
    json.field("unjudged", plan.unjudged);
    json.field("too_short", plan.too_short);
  });
}

void write_finding(JsonWriter& json, const Finding& finding) {
  json.field("id", name_of(finding.cause));
  write_saving(json, finding.saving);
  json.field("saving_basis", name_of(finding.saving.basis));
  json.field("summary", finding.summary);
  json.field("fix", fix_of(finding));
  json.objects("actions", finding.actions,
               [&](JsonWriter& json, const Advice& advice) { write_advice(json, advice, finding.program); });
  json.field("where", if_any(finding.where));
  json.field("source", if_any(source_of(finding)));
  json.objects("sites", finding.sites, write_site);
  json.field("caveat", if_any(finding.caveat));
  json.field("evidence", name_of(finding.evidence));
  json.field("maybe_profiler", finding.maybe_profiler);
  json.field("risk", finding.risk);
  json.field("gpu", finding.gpu);
  json.field("kernels", finding.kernels);
  json.object("claimed_ns", [&] {
    for (const Line line : kLines) {
      if (finding.claimed[line] > 0) json.field(name_of(line), finding.claimed[line]);
    }
  });
}

void write_held_clocks(JsonWriter& json, const Report& report) {
  json.array("held_clocks", [&] {
    for (std::size_t i = 0; i < report.gpus.size(); ++i) {
      const std::optional<GpuUse>& use = report.gpus[i].use;
      if (!use || !use->held_clock) continue;
      json.object([&] {
        json.field("gpu", i);
        write_held_clock(json, *use->held_clock);
      });
    }
  });
}

}  // namespace

std::string report_json(const Report& report) {
  return json_document([&](JsonWriter& json) {
    json.field("schema", kSchema);
    json.field("inputs", report.inputs);
    if (report.range) json.field("range", *report.range);
    json.field("verdict", name_of(report.verdict));
    write_held_clocks(json, report);
    json.objects("gpus", report.gpus, [&](JsonWriter& json, const GpuReport& gpu) { write_gpu(json, report, gpu); });
    json.field("straggler", report.straggler);
    write_plan(json, report.plan);
    json.objects("findings", report.findings, write_finding);
    write_use(json, report);
    json.object_if("baseline", report.baseline, [&](JsonWriter& json, const CounterBaseline& baseline) {
      json.field("input", baseline.input);
      write_means(json, baseline.matmul);
    });
    json.field("warnings", report.warnings.texts());
    json.field("warning_ids", report.warnings.ids());
    json.field("evidence", report.evidence);
    json.field("learn_more", if_any(report.learn_more));
  });
}

}  // namespace gpuwhy
