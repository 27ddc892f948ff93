#include "analysis/fleet/health.hpp"

#include <algorithm>
#include <tuple>

#include "analysis/load/xid_catalog.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr double kThrottledShare = 0.01;
constexpr double kThrottledSeconds = 600;

std::optional<Recovery> recovery_named(std::string_view name) {
  return name.empty() ? std::nullopt : std::optional(named_or_other<Recovery>(name));
}

// The queries put the value of any field that holds a code in this label.
int code_of(const PromSample& sample) {
  return static_cast<int>(std::clamp(parse_number(sample.label({"xid"})).value_or(0), 0.0, 1e6));
}

std::optional<std::string> xid_fault(const PromSample& sample) {
  const int code = code_of(sample);
  const XidInfo info = describe_xid({code, recovery_named(sample.label({"recovery"}))});
  if (info.xid_class == XidClass::application || info.xid_class == XidClass::informational) return std::nullopt;
  return fmt::format("Xid {} ({}): {}", code, name_of(info.xid_class), info.meaning);
}

std::optional<std::string> fault_of(const PromSample& sample) {
  const std::string problem = sample.label({"problem"});
  if (problem == "xid") return xid_fault(sample);
  if (problem == "down") return "was lost or did not answer";
  if (problem == "remap") return "failed to remap a memory row";
  if (problem == "remap_pending") return "needs a reset to remap a memory row";
  if (problem == "recovery")
    return std::string(describe_xid({kRecoveryXid, recovery_numbered(code_of(sample))}).meaning);
  if (problem == "unopened") return "the driver would not open a GPU";
  return std::nullopt;
}

}  // namespace

void HealthTally::add(const std::vector<PromSample>& samples) {
  for (const PromSample& sample : samples) {
    const UnhealthyGpu gpu{sample.label({"host", "Hostname", "hostname"}),
                           sample.label({"gpu"}),
                           sample.label({"uuid", "UUID"}),
                           sample.label({"model", "modelName"}),
                           {}};
    Symptoms& symptoms = gpus_.try_emplace(gpu.uuid.empty() ? gpu.host : gpu.uuid, Symptoms{gpu}).first->second;
    if (const std::optional<std::string> fault = fault_of(sample)) symptoms.faults.insert(*fault);
    if (sample.label({"problem"}) == "throttled") symptoms.throttled_seconds += sample.value;
    if (sample.label({"problem"}) == "dcgm_throttled") symptoms.dcgm_throttled_seconds += sample.value;
  }
}

std::vector<UnhealthyGpu> HealthTally::unhealthy(double window_seconds) const {
  std::vector<UnhealthyGpu> unhealthy;
  for (const auto& [key, symptoms] : gpus_) {
    UnhealthyGpu gpu = symptoms.gpu;
    gpu.problems.assign(symptoms.faults.begin(), symptoms.faults.end());
    const double throttled = std::max(symptoms.throttled_seconds, symptoms.dcgm_throttled_seconds);
    if (throttled >= std::min(kThrottledShare * window_seconds, kThrottledSeconds)) {
      gpu.problems.push_back("slowed by heat or the board for " + format_duration(throttled * 1e9));
    }
    if (!gpu.problems.empty()) unhealthy.push_back(std::move(gpu));
  }
  std::ranges::stable_sort(unhealthy, [](const UnhealthyGpu& a, const UnhealthyGpu& b) {
    return std::tuple(a.host, a.gpu.size(), a.gpu) < std::tuple(b.host, b.gpu.size(), b.gpu);
  });
  return unhealthy;
}

}  // namespace gpuwhy
