// What holds for any input that was read: of its recording, and of its report in each form.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "analysis/analyze.hpp"
#include "base/text.hpp"
#include "fuzz.hpp"
#include "import/core/sense/sense.hpp"
#include "import/core/timeline/sites.hpp"
#include "model/recording.hpp"
#include "present/json/report.hpp"
#include "present/report/report_document.hpp"
#include "present/writers/writers.hpp"

namespace gpuwhy::fuzz {

inline bool points_into(Index index, std::size_t size) { return index == kNone || index < size; }

inline void check_timeline(const Recording& recording) {
  for (const HostTimeline& host : recording.hosts) {
    for (const HostCall& call : host.calls) {
      require(call.start <= call.end && points_into(call.range, host.ranges.size()), "a call is sound");
    }
    for (std::size_t i = 0; i < host.ranges.size(); ++i) {
      const HostRange& range = host.ranges[i];
      require(range.start <= range.end && points_into(range.parent, i), "a range follows its parent");
      require(points_into(range.inputs, recording.inputs.size()), "a range's inputs exist");
    }
  }
  for (const Gpu& gpu : recording.gpus) {
    require(points_into(gpu.host, recording.hosts.size()), "a GPU's host exists");
    const std::size_t calls = gpu.host == kNone ? 0 : recording.hosts[gpu.host].calls.size();
    for (const GpuEvent& event : gpu.events) {
      require(event.start <= event.end && event.name < recording.names.size(), "an event is sound");
      require(points_into(event.launch, calls), "an event's launch exists");
      require(points_into(event.geometry, recording.geometries.size()), "an event's geometry exists");
      require(points_into(event.collective, recording.collectives.size()), "an event's collective exists");
    }
    require(gpu.labels.empty() || gpu.labels.size() == gpu.events.size(), "labels lie beside the events");
  }
}

// The JSON writes NaN as null, so it is looked for here.
inline void check_numbers(const GpuReport& gpu) {
  const auto check = [](std::initializer_list<std::optional<double>> amounts) {
    for (const std::optional<double>& amount : amounts) {
      require(!amount || (std::isfinite(*amount) && *amount >= 0), "an amount is finite and not negative");
    }
  };
  check({gpu.work.flops, gpu.work.sm_active});
  for (const KernelRow& row : gpu.kernels) {
    check({row.flops, row.bytes, row.tflops, row.gbps, row.roofline_share, row.sm_active, row.occupancy, row.waves});
    const KernelCounters c = row.counters.value_or(KernelCounters{});
    check({c.tensor_active, c.dram_active, c.clock_mhz, c.active_lanes, c.sector_use, c.occupancy, c.confidence});
  }
  if (gpu.use) check({gpu.use->utilization, gpu.use->saturation.value, gpu.use->idle_share, gpu.use->slowed_share});
  if (gpu.timeline) require(gpu.ledger && gpu.ledger->total() == gpu.timeline->window_ns, "the ledger adds up");
  for (const Line line : kLines) require(!gpu.ledger || (*gpu.ledger)[line] >= 0, "no line is negative");
}

// A kernel that the cache serves can beat its roof, so that one ratio may pass 1.
inline bool names_a_share(std::string_view key) {
  constexpr std::string_view kEndings[] = {"share",      "_active",      "_util",          "utilization", "saturation",
                                           "occupancy",  "active_lanes", "sector_use",     "confidence",  "saving",
                                           "saving_low", "saving_high",  "occupancy_limit"};
  return key != "roofline_share" && std::ranges::any_of(kEndings, [&](auto ending) { return key.ends_with(ending); });
}

// The JSON has each key on a line of its own.
inline void check_shares(std::string_view json) {
  for (const std::string_view indented : split(json, '\n')) {
    const std::string_view line = trim(indented);
    const std::size_t colon = line.find("\": ");
    if (colon == std::string_view::npos || !names_a_share(line.substr(1, colon - 1))) continue;
    const std::string_view text = line.substr(colon + 3);
    const double share = parse_number(text.substr(0, text.find(','))).value_or(0);
    require(share >= 0 && share <= 1 + 1e-6, ("a share is from 0 to 1: " + std::string(line)).c_str());
  }
}

inline Report check_report(const Recording& recording, const AnalysisOptions& options = {}) {
  check_timeline(recording);
  Report report = analyze({&recording, 1}, options);
  std::ranges::for_each(report.gpus, check_numbers);
  for (const Finding& finding : report.findings) require(!std::isnan(finding.saving.share), "a saving is a number");
  check_shares(report_json(report));
  const Console console;
  require(!terminal_text(report_document(report, room_on_terminal(console.width, true)), console).empty(),
          "a report says something");
  return report;
}

// For a target that calls one reader itself: what import does with every reader's result.
inline Recording finished(Recording recording) {
  check_sense(recording);
  find_sites(recording);
  return recording;
}

}  // namespace gpuwhy::fuzz
