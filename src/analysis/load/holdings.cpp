#include "analysis/load/holdings.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

Owner owner_of(const GpuProcess& process) { return {process.pod_namespace, process.pod, process.slurm_job}; }

std::vector<Holding>::iterator find_owner(std::vector<Holding>& holdings, const Owner& owner) {
  return std::ranges::find_if(holdings, [&](const Holding& held) { return held.owner == owner; });
}

// Kubernetes knows of pods that have no process yet; without it, only processes tell.
std::vector<Holding> find_holders(const GpuSample& sample, const std::vector<GpuProcess>& processes,
                                  const std::string& mig_uuid) {
  std::vector<Holding> holdings;
  const auto add = [&](const Owner& owner, const std::string& container) {
    if (find_owner(holdings, owner) == holdings.end()) holdings.push_back({owner, container, mig_uuid, 0});
  };
  for (const PodGrant& grant : sample.pods.value_or(std::vector<PodGrant>())) {
    if (grant.mig_uuid == mig_uuid) add({grant.pod_namespace, grant.pod, ""}, grant.container);
  }
  if (!holdings.empty()) return holdings;
  for (const GpuProcess& process : processes) {
    if (owner_of(process) != Owner() || process.utilization > 0.0) add(owner_of(process), "");
  }
  if (holdings.empty() && !processes.empty()) add({}, "");
  return holdings;
}

// Leaves each holder's utilization in its `share` and returns their sum, or 0 if some of it is nobody's.
double credit_utilization(std::vector<Holding>& holdings, const std::vector<GpuProcess>& processes) {
  double total = 0;
  for (const GpuProcess& process : processes) {
    if (!(process.utilization > 0.0)) continue;
    const auto holder = find_owner(holdings, owner_of(process));
    if (holder == holdings.end()) return 0;
    holder->share += *process.utilization;
    total += *process.utilization;
  }
  return total;
}

}  // namespace

std::vector<Holding> holdings_of(const GpuSample& sample, const std::string& mig_uuid, double share) {
  std::vector<GpuProcess> processes = sample.processes.value_or(std::vector<GpuProcess>());
  std::erase_if(processes, [&](const GpuProcess& process) { return process.mig_uuid != mig_uuid; });
  std::vector<Holding> holdings = find_holders(sample, processes, mig_uuid);
  const double total = credit_utilization(holdings, processes);
  for (Holding& holding : holdings) {
    holding.share = share * (total > 0 ? holding.share / total : 1.0 / static_cast<double>(holdings.size()));
  }
  return holdings;
}

}  // namespace gpuwhy
