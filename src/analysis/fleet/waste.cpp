#include "analysis/fleet/waste.hpp"

#include <algorithm>
#include <set>

#include "analysis/fleet/queries.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr double kSecondsPerHour = 3600;

Usage usage_named(std::string_view id) {
  for (std::size_t i = 0; i < kUsageCount; ++i) {
    if (id == name_of(static_cast<Usage>(i))) return static_cast<Usage>(i);
  }
  return Usage::unmeasured;
}

std::string or_else(const std::string& name, const char* fallback) { return name.empty() ? fallback : name; }

std::string job_of(const Owner& owner) {
  if (!owner.pod.empty()) return owner.pod_namespace.empty() ? owner.pod : owner.pod_namespace + '/' + owner.pod;
  return owner.slurm_job.empty() ? "(no job)" : "slurm/" + owner.slurm_job;
}

// Where a scrape adds `pod` itself, the workload's moves to `exported_pod`, and a GPU with no workload seems to be held
// by the exporter.
Owner dcgm_owner(const PromSample& sample, const std::set<std::string>& exporter_pods) {
  Owner owner{sample.label({"exported_namespace", "pod_namespace"}), sample.label({"exported_pod", "pod_name"}),
              sample.label({"hpc_job"})};
  const std::string pod = sample.label({"pod"});
  const bool exporter = exporter_pods.contains(pod) ||
                        contains(pod + ' ' + sample.label({"container"}), "dcgm-exporter") ||
                        pod == sample.label({"Hostname", "hostname"});
  if (owner.pod.empty() && !exporter) owner.pod = pod;
  if (!owner.pod.empty() && owner.pod_namespace.empty()) owner.pod_namespace = sample.label({"namespace"});
  return owner;
}

void rank(std::vector<WasteRow>& rows, bool by_money) {
  const auto weight = [by_money](const WasteRow& row) {
    return std::tuple(by_money ? row.lost().priced_usd : 0, row.lost().hours, row[Usage::unallocated].hours);
  };
  std::ranges::stable_sort(rows, [&](const WasteRow& a, const WasteRow& b) { return weight(a) > weight(b); });
}

Warnings price_warnings(const Prices& prices, const std::vector<std::string>& models) {
  Warnings warnings;
  for (const std::string& model : models) {
    if (!prices.empty() && !prices.of(model))
      warnings.add(WarningId::no_price, "{} has no price, so money leaves it out", model);
  }
  for (const std::string& model : prices.unmatched(models)) {
    warnings.add(WarningId::no_price, "the price of \"{}\" fits no GPU here", model);
  }
  return warnings;
}

}  // namespace

Spend& Spend::operator+=(const Spend& other) {
  hours += other.hours;
  unpriced_hours += other.unpriced_hours;
  priced_usd += other.priced_usd;
  return *this;
}

std::optional<double> Spend::usd() const {
  return unpriced_hours > 0 && priced_usd == 0 ? std::nullopt : std::optional(priced_usd);
}

Spend WasteRow::total() const {
  Spend sum;
  for (const Spend& spend : by_usage) sum += spend;
  return sum;
}

Spend WasteRow::lost() const {
  Spend sum;
  for (const Usage usage : kLostUsages) sum += (*this)[usage];
  return sum;
}

void WasteTally::add_own(const std::vector<PromSample>& samples) {
  has_own_ |= !samples.empty();
  for (const PromSample& sample : samples) {
    has_own_unmeasured_ |= usage_named(sample.label({"state"})) == Usage::unmeasured;
    add({sample.label({"owner_namespace"}), sample.label({"owner_pod"}), sample.label({"slurm_job"})},
        sample.label({"host"}), sample.label({"model"}), usage_named(sample.label({"state"})), sample.value);
  }
}

void WasteTally::add_dcgm(const std::vector<PromSample>& samples) {
  has_dcgm_ |= !samples.empty();
  std::set<std::string> exporter_pods;
  for (const PromSample& sample : samples) {
    if (!sample.label({"exported_pod", "pod_name"}).empty()) exporter_pods.insert(sample.label({"pod"}));
  }
  for (const PromSample& sample : samples) {
    const std::string model = sample.label({"modelName"});
    const std::string profile = sample.label({"GPU_I_PROFILE"});
    const std::optional<double> share = profile.empty() ? 1 : mig_share(profile, model);
    if (!share) {
      unsized_mig_seconds_ += sample.value;
      continue;
    }
    const Owner owner = dcgm_owner(sample, exporter_pods);
    const std::string state = sample.label({"state"});
    const Usage if_empty = owner == Owner() ? Usage::unallocated : Usage::idle;
    add(owner, sample.label({"Hostname", "hostname"}), model, state == kEmptyState ? if_empty : usage_named(state),
        sample.value * *share);
  }
}

void WasteTally::add(const Owner& owner, const std::string& host, const std::string& model, Usage usage,
                     double seconds) {
  const std::string known_model = or_else(model, "(unknown model)");
  std::string row = grouping_ == Grouping::host ? or_else(host, "(unknown host)") : known_model;
  if (grouping_ == Grouping::job) row = job_of(owner);
  if (grouping_ == Grouping::pod_namespace) row = or_else(owner.pod_namespace, "(no namespace)");
  const bool by_owner = grouping_ == Grouping::job || grouping_ == Grouping::pod_namespace;
  if (by_owner && usage == Usage::unallocated) row = "(unallocated)";
  seconds_[known_model][row][static_cast<std::size_t>(usage)] += seconds;
}

Waste WasteTally::waste(const Prices& prices) const {
  Waste waste{.grouping = grouping_, .priced = !prices.empty()};
  std::map<std::string, WasteRow> rows;
  std::vector<std::string> models;
  for (const auto& [model, by_row] : seconds_) {
    models.push_back(model);
    const std::optional<double> price = prices.of(model);
    for (const auto& [name, seconds] : by_row) {
      WasteRow& row = rows.try_emplace(name, WasteRow{name, {}}).first->second;
      for (std::size_t i = 0; i < kUsageCount; ++i) {
        const double hours = seconds[i] / kSecondsPerHour;
        const Spend spend{hours, price ? 0 : hours, hours * price.value_or(0)};
        row.by_usage[i] += spend;
        waste.fleet.by_usage[i] += spend;
      }
    }
  }
  for (auto& [name, row] : rows) waste.rows.push_back(std::move(row));
  rank(waste.rows, waste.fleet.lost().unpriced_hours == 0);
  if (has_own_) waste.sources.emplace_back("gpuwhy");
  if (has_dcgm_) waste.sources.emplace_back("dcgm-exporter");
  waste.warnings = price_warnings(prices, models);
  if (unsized_mig_seconds_ > 0) {
    waste.warnings.add({WarningId::missing_data, format_number(unsized_mig_seconds_ / kSecondsPerHour) +
                                                     " hours of MIG instances of unknown size are left out"});
  }
  return waste;
}

}  // namespace gpuwhy
