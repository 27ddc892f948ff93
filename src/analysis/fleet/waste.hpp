// Where a fleet's GPU-hours and money went, from the answers to the queries of queries.hpp.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/fleet/prices.hpp"
#include "analysis/load/holdings.hpp"
#include "analysis/load/load_words.hpp"
#include "model/prometheus.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

enum class Grouping : std::uint8_t { job, pod_namespace, host, model };
inline constexpr std::array<std::string_view, 4> kGroupingNames{"job", "namespace", "host", "model"};

// Time that somebody held and did little with. Unallocated time is nobody's, and is kept apart.
inline constexpr std::array kLostUsages{Usage::idle, Usage::falsely_busy, Usage::low_tensor};

struct Spend {
  double hours = 0;
  double unpriced_hours = 0;
  double priced_usd = 0;

  Spend& operator+=(const Spend& other);
  // Of the hours that have a price; unknown if none does.
  std::optional<double> usd() const;
};

struct WasteRow {
  std::string name;
  std::array<Spend, kUsageCount> by_usage;

  const Spend& operator[](Usage usage) const { return by_usage[static_cast<std::size_t>(usage)]; }
  Spend total() const;
  Spend lost() const;
};

struct Waste {
  Grouping grouping = Grouping::job;
  bool priced = false;  // any prices were given
  WasteRow fleet;
  std::vector<WasteRow> rows;  // most lost first: in money if every model has a price, else in hours
  std::vector<std::string> sources;
  Warnings warnings;
};

class WasteTally {
 public:
  explicit WasteTally(Grouping grouping) : grouping_(grouping) {}

  void add_own(const std::vector<PromSample>& samples);
  void add_dcgm(const std::vector<PromSample>& samples);
  bool has_own_unmeasured() const { return has_own_unmeasured_; }
  bool has_dcgm() const { return has_dcgm_; }
  Waste waste(const Prices& prices) const;

 private:
  void add(const Owner& owner, const std::string& host, const std::string& model, Usage usage, double seconds);

  Grouping grouping_;
  std::map<std::string, std::map<std::string, std::array<double, kUsageCount>>> seconds_;  // by model, then by row
  double unsized_mig_seconds_ = 0;
  bool has_own_ = false;
  bool has_own_unmeasured_ = false;
  bool has_dcgm_ = false;
};

}  // namespace gpuwhy
