// The query API of Prometheus, which Thanos, Mimir, Cortex and VictoriaMetrics also speak.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "capture/cluster/prometheus/answer.hpp"

namespace gpuwhy {

struct PrometheusOptions {
  std::string url;
  std::optional<std::string> token_file;
  std::optional<std::string> ca_file;
  std::optional<std::string> tenant;
  double timeout_seconds = 0;  // for each request, with its retries and the waits between them
};

// Every member throws Error, once asking again has not helped. Times are seconds since the epoch.
class PrometheusClient {
 public:
  explicit PrometheusClient(const PrometheusOptions& options);
  ~PrometheusClient();

  PromAnswer query(const std::string& promql, std::int64_t time);
  // From the index alone, so it is cheap, and may include series from a little outside the range.
  PromAnswer label_values(const std::string& label, const std::string& selector, std::int64_t start, std::int64_t end);

  bool exposes_token() const;  // to another host, unencrypted

 private:
  class Transport;
  std::unique_ptr<Transport> transport_;
};

}  // namespace gpuwhy
