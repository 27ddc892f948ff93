#include "capture/nvidia/nvml/gpm.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "capture/clock.hpp"

namespace gpuwhy {
namespace {

// The driver refreshes its counters this often; two samples any closer may be the same one.
constexpr Nanoseconds kRefreshPeriod = 100 * kMillisecond;
// Counters are read a moment apart, so a full pipe can come out just over 100%. Anything beyond is a reset.
constexpr double kHighestPercent = 102;

constexpr std::array<std::pair<nvmlGpmMetricId_t, Metric>, 8> kMetrics{{
    {NVML_GPM_METRIC_GRAPHICS_UTIL, Metric::engine_active},
    {NVML_GPM_METRIC_SM_UTIL, Metric::sm_active},
    {NVML_GPM_METRIC_SM_OCCUPANCY, Metric::sm_occupancy},
    {NVML_GPM_METRIC_ANY_TENSOR_UTIL, Metric::tensor_active},
    {NVML_GPM_METRIC_DRAM_BW_UTIL, Metric::dram_active},
    {NVML_GPM_METRIC_FP64_UTIL, Metric::fp64_active},
    {NVML_GPM_METRIC_FP32_UTIL, Metric::fp32_active},
    {NVML_GPM_METRIC_FP16_UTIL, Metric::fp16_active},
}};

}  // namespace

GpmSampler::GpmSampler(nvmlDevice_t device, std::optional<unsigned> gpu_instance)
    : device_(device), gpu_instance_(gpu_instance) {
  for (auto* owner : {&older_, &newer_}) {
    if (nvmlGpmSample_t sample = nullptr; nvml_api().gpm_allocate(&sample) == NVML_SUCCESS)
      owner->reset(sample, nvml_api().gpm_free);
  }
}

void GpmSampler::read_into(Reading& reading) {
  const Nanoseconds now = steady_time();
  if (older_ == nullptr || newer_ == nullptr || (older_time_ && now - *older_time_ < kRefreshPeriod)) return;
  const NvmlApi& api = nvml_api();
  const nvmlReturn_t result =
      gpu_instance_ ? api.gpm_mig_sample(device_, *gpu_instance_, newer_.get()) : api.gpm_sample(device_, newer_.get());
  if (result != NVML_SUCCESS) {
    older_time_.reset();
    return;
  }
  if (older_time_) compare_samples(reading);
  std::swap(older_, newer_);
  older_time_ = now;
}

void GpmSampler::compare_samples(Reading& reading) const {
  nvmlGpmMetricsGet_t query{};
  query.version = NVML_GPM_METRICS_GET_VERSION;
  query.numMetrics = kMetrics.size();
  query.sample1 = older_.get();
  query.sample2 = newer_.get();
  for (std::size_t i = 0; i < kMetrics.size(); ++i) query.metrics[i].metricId = kMetrics[i].first;
  if (nvml_api().gpm_metrics(&query) != NVML_SUCCESS) return;
  for (std::size_t i = 0; i < kMetrics.size(); ++i) {
    const nvmlGpmMetric_t& metric = query.metrics[i];
    if (metric.nvmlReturn == NVML_SUCCESS && metric.value >= 0 && metric.value <= kHighestPercent) {
      reading[kMetrics[i].second] = std::min(metric.value / 100, 1.0);
    }
  }
}

}  // namespace gpuwhy
