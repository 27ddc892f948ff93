#include <numeric>

#include "present/json/report.hpp"
#include "present/report/report_document.hpp"

namespace gpuwhy {
namespace {

struct NamedMetric {
  std::string_view name;
  Metric metric;
};
constexpr NamedMetric kMeans[] = {
    {"gpu_util", Metric::gpu_util},
    {"memory_util", Metric::memory_util},
    {"engine_active", Metric::engine_active},
    {"sm_active", Metric::sm_active},
    {"sm_occupancy", Metric::sm_occupancy},
    {"tensor_active", Metric::tensor_active},
    {"dram_active", Metric::dram_active},
    {"power_watts", Metric::power_watts},
    {"temperature_c", Metric::temperature_c},
    {"sm_clock_mhz", Metric::sm_clock_mhz},
    {"memory_used_bytes", Metric::memory_used_bytes},
    {"memory_total_bytes", Metric::memory_total_bytes},
};

void write_saturation(JsonWriter& json, const Saturation& saturation) {
  json.field("saturation", saturation.value);
  json.field("saturation_evidence", if_any(saturation.value ? name_of(saturation.evidence) : ""));
  json.field("saturation_estimate", saturation.estimate);
  json.field("power_saturation", saturation.power);
  json.field("heat_saturation", saturation.heat);
}

void write_load(JsonWriter& json, const Load& load) {
  json.field("utilization", load.utilization);
  json.field("saturation", load.saturation);
  json.field("power_watts", load.power_watts);
  json.field("temperature_c", load.temperature_c);
  json.field("memory_share", load.memory_share);
}

void write_instance(JsonWriter& json, const MigUse& instance) {
  json.field("id", instance.id);
  json.field("profile", if_any(instance.profile));
  json.field("workload", if_any(instance.workload));
  json.field("verdict", name_of(verdict_of(instance.judgement)));
  write_load(json, instance.load);
}

void write_gpu(JsonWriter& json, const DeviceInfo& device, const GpuUse& use) {
  json.field("host", if_any(device.host));
  json.field("index", device.index);
  json.field("workload", if_any(use.workload));
  json.field("state", name_of(use.state));
  json.field("verdict", name_of(verdict_of(use.judgement)));
  json.field("readings", use.readings);
  json.field("duration_ns", use.duration_ns);
  for (const NamedMetric& mean : kMeans) json.field(mean.name, use.mean[mean.metric]);
  json.field("utilization", use.utilization);
  write_saturation(json, use.saturation);
  json.field("power_limit_watts", use.limits.power_watts);
  json.field("idle_watts", use.limits.idle_watts);
  json.field("slowdown_c", use.limits.slowdown_c);
  json.field("idle_c", use.limits.slowdown_c ? use.limits.idle_c : std::nullopt);
  json.field("idle_share", use.idle_share);
  json.field("false_busy_share", use.false_busy_share);
  json.field("power_capped_share", use.power_capped_share);
  json.field("slowed_share", use.slowed_share);
  json.field("peak_memory_share", use.peak_memory_share);
  json.field("energy_joules", use.energy_joules);
  json.objects("mig_instances", use.mig_instances, write_instance);
}

void write_host(JsonWriter& json, const HostUse& host) {
  json.field("name", if_any(host.name));
  json.field("gpus", host.gpus);
  json.field("state", name_of(host.state));
  json.field("utilization", host.utilization);
  write_saturation(json, host.saturation);
  json.field("power_watts", host.power_watts);
  json.field("cpu_utilization", host.cpu_utilization);
  json.field("imbalance", host.imbalance);
}

void write_incident(JsonWriter& json, const XidIncident& incident) {
  const std::string time = format_time(incident);
  json.field("time", if_any(time));
  json.field("lines", incident.lines);
  json.field("process", if_any(incident.process));
  json.object_if("load", incident.load, [&](JsonWriter& json, const Load& load) {
    write_load(json, load);
    json.field("age_ns", incident.load_age_ns);
    json.field("of_host", incident.load_of_host);
  });
}

void write_error(JsonWriter& json, const XidError& error) {
  json.field("xid", error.code == kFailedStart ? std::nullopt : std::optional(error.code));
  json.field("gpu", if_any(error.gpu));
  json.field("host", if_any(error.host));
  json.field("count", error.count());
  json.field("lines", std::accumulate(error.incidents.begin(), error.incidents.end(), error.dropped_lines,
                                      [](std::int64_t sum, const XidIncident& it) { return sum + it.lines; }));
  json.field("class", name_of(error.info.xid_class));
  json.field("meaning", error.info.meaning);
  json.field("action", error.action());
  json.field("recovery", if_any(error.recovery ? name_of(*error.recovery) : ""));
  json.objects("incidents", error.incidents, write_incident);
}

}  // namespace

void write_telemetry(JsonWriter& json, const GpuReport& gpu) {
  json.object_if("telemetry", gpu.use, [&](JsonWriter& json, const GpuUse& use) { write_gpu(json, gpu.device, use); });
}

void write_use(JsonWriter& json, const Report& report) {
  json.objects("hosts", report.hosts, write_host);
  json.objects("errors", report.errors, write_error);
  json.object_if("cost", report.cost, [&](JsonWriter& json, const Bill& cost) {
    json.field("per_hour", cost.per_hour);
    json.field("gpu_hours", cost.gpu_hours);
    json.field("total", cost.total);
    json.field("idle_share", cost.idle_share);
    json.field("unused_share", cost.unused_share);
  });
}

}  // namespace gpuwhy
