// The query API of Prometheus, which Thanos and Mimir also speak.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "model/prometheus.hpp"

namespace gpuwhy {

struct PrometheusOptions {
  std::string url;
  std::optional<std::string> token_file;
  std::optional<std::string> ca_file;
  std::optional<std::string> tenant;
  double timeout_seconds = 0;  // for each request
};

// Every member throws Error. Times are seconds since the epoch.
class PrometheusClient {
 public:
  explicit PrometheusClient(const PrometheusOptions& options);
  ~PrometheusClient();

  std::vector<PromSample> query(const std::string& promql, std::int64_t time);
  // From the index alone, so it is cheap, and may include series from a little outside the range.
  std::vector<std::string> label_values(const std::string& label, const std::string& selector, std::int64_t start,
                                        std::int64_t end);

  // What the server said beside its answers, such as that one of its stores did not reply.
  const std::set<std::string>& warnings() const { return warnings_; }
  bool exposes_token() const;  // to another host, unencrypted

 private:
  class Transport;
  std::unique_ptr<Transport> transport_;
  std::set<std::string> warnings_;
};

}  // namespace gpuwhy
