#pragma once

#include <memory>
#include <span>

#include "capture/nvidia/cupti/sampling_api.hpp"
#include "model/counters.hpp"

namespace gpuwhy {

// As many of CounterSample's fields as one GPU can count at once.
class MetricSet {
 public:
  // Throws CountersUnavailable.
  MetricSet(const SamplingApi& cupti, std::size_t ordinal);

  std::span<const char*> names() { return names_; }
  std::span<const std::uint8_t> config() const { return setup_.config; }

  // Fills in the sample's counters from a decoded image. False if CUPTI cannot.
  bool evaluate(std::span<const std::uint8_t> image, std::size_t index, CounterSample& sample);

  struct Field {
    std::optional<float> CounterSample::*member;
    double scale;
  };

 private:
  struct Setup {
    std::shared_ptr<CUpti_Profiler_Host_Object> host;
    std::vector<std::uint8_t> config;
  };

  std::optional<Setup> in_one_pass(std::span<const char*> names) const;

  const SamplingApi& cupti_;
  std::string chip_;
  std::vector<std::uint8_t> availability_;
  std::vector<const char*> names_;
  std::vector<Field> fields_;  // one for each name
  std::vector<double> values_;
  Setup setup_;
};

}  // namespace gpuwhy
