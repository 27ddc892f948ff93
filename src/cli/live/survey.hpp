#pragma once

#include "analysis/fleet/fleet_report.hpp"
#include "capture/cluster/prometheus/client.hpp"

namespace gpuwhy {

struct SurveyOptions {
  FleetSlice window;
  Grouping grouping = Grouping::job;
  std::vector<std::string> matchers;
  bool show_queries = false;  // on stderr
};

// Finds out which GPU metrics the server has, then asks about the window slice by slice. A query that fails leaves a
// gap in the report; if nothing at all could be learned, throws Error.
FleetReport survey_fleet(PrometheusClient& client, const SurveyOptions& options, const Prices& prices);

}  // namespace gpuwhy
