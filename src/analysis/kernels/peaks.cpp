#include "analysis/kernels/peaks.hpp"

namespace gpuwhy {
namespace {

constexpr double kGoodMath = 0.70;
constexpr double kGoodBandwidth = 0.85;

}  // namespace

std::optional<double> Peaks::good_tflops(Precision precision) const {
  const auto index = static_cast<std::size_t>(precision);
  if (attainable && attainable->tflops[index]) return attainable->tflops[index];
  return tflops[index] ? std::optional(*tflops[index] * kGoodMath) : std::nullopt;
}

std::optional<double> Peaks::good_gbps() const {
  if (attainable && attainable->memory_gbps) return attainable->memory_gbps;
  return memory_gbps ? std::optional(*memory_gbps * kGoodBandwidth) : std::nullopt;
}

Peaks peaks_for(const DeviceInfo& device, const PeakOptions& options) {
  Peaks peaks;
  peaks.spec = options.gpu ? &device_by_id(*options.gpu) : identify_device(device);
  peaks.sms = device.sms;
  if (const DeviceSpec* spec = peaks.spec) {
    for (int i = 0; i < kPrecisionCount; ++i) peaks.tflops[i] = spec->peak_tflops(static_cast<Precision>(i));
    peaks.memory_gbps = spec->memory_gbps;
    if (!peaks.sms) peaks.sms = spec->sms;
    if (!peaks.of(Precision::fp16)) peaks.reference = Precision::fp32;
    for (const Attainable& profile : options.profiles) {
      if (identify_device({.name = profile.gpu_name}) == spec) peaks.attainable = profile;
    }
  }
  if (options.reference) peaks.reference = *options.reference;
  // FP64 matmuls run on tensor cores where the card has them, so that is the ceiling of an FP64 job.
  if (peaks.reference == Precision::fp64 && peaks.of(Precision::fp64_tensor)) peaks.reference = Precision::fp64_tensor;
  if (options.peak_tflops) peaks.tflops[static_cast<std::size_t>(peaks.reference)] = options.peak_tflops;
  if (options.peak_gbps) peaks.memory_gbps = options.peak_gbps;
  return peaks;
}

}  // namespace gpuwhy
