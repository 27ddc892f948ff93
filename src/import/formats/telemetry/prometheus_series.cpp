#include <initializer_list>

#include "base/text.hpp"
#include "import/formats/telemetry/series.hpp"
#include "model/dcgm_fields.hpp"

namespace gpuwhy::telemetry {
namespace {

bool is_dcgm(std::string_view name) { return equal_ignoring_case(name.substr(0, 5), "dcgm_"); }

// The value of the first of these labels that has one.
std::string first_of(const Labels& labels, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (const auto& label : labels) {
      if (equal_ignoring_case(label.first, name) && !label.second.empty()) return label.second.substr(0, 256);
    }
  }
  return "";
}

// Prometheus names the exporter's own pod as "pod", and moves the workload's to "exported_pod".
std::string tenant_of(const Labels& labels) {
  const std::string job = first_of(labels, {"hpc_job"});
  if (!job.empty()) return "job " + job;
  const std::string pod = first_of(labels, {"exported_pod", "pod_name", "pod"});
  if (pod.empty() || contains(pod, "dcgm-exporter")) return "";
  const std::string space = first_of(labels, {"exported_namespace", "pod_namespace", "namespace"});
  return space.empty() ? pod : space + "/" + pod;
}

std::uint32_t fault_named(std::string_view clock_event) {
  if (clock_event.ends_with("_thermal")) return throttle::kThermal;
  return clock_event.starts_with("hw_") ? throttle::kHardwareSlowdown : 0;
}

}  // namespace

bool is_gpu_series(std::string_view name) { return is_dcgm(name) || name.starts_with("nvidia_smi_"); }

std::optional<Column> column_of_series(std::string_view name, const Labels& labels) {
  if (!is_gpu_series(name)) return std::nullopt;
  std::optional<Column> column = find_column(is_dcgm(name) ? Source::dcgm : Source::nvidia_smi, name);
  if (!column || !column->measures()) return std::nullopt;
  if (column->role() == Role::xid_total || column->role() == Role::xid_window) {
    const std::optional<double> code = parse_number(first_of(labels, {"xid"}));
    if (code > 0.0 && code < dcgm::kCode.most) column->meaning.flag = static_cast<std::uint32_t>(*code);
  } else if (column->role() == Role::clock_event) {
    column->meaning.flag = fault_named(first_of(labels, {"clock_event"}));
  }
  return column;
}

Identity identity_of(const Labels& labels) {
  Identity who{.host = first_of(labels, {"kubernetes_node", "node", "hostname", "host", "instance"}),
               .uuid = first_of(labels, {"uuid"}),
               .pci = first_of(labels, {"pci_bus_id"}),
               .name = first_of(labels, {"modelName", "name"}),
               .mig_id = first_of(labels, {"GPU_I_ID"}),
               .mig_profile = first_of(labels, {"GPU_I_PROFILE"}),
               .tenant = tenant_of(labels)};
  const std::optional<double> index = parse_number(first_of(labels, {"gpu", "index"}));
  if (index >= 0.0 && index < 1e6) who.index = static_cast<int>(*index);
  return who;
}

}  // namespace gpuwhy::telemetry
