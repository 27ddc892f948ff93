#include "cli/flags/gpu_flags.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

Precision precision_named(const std::string& dtype) {
  std::string name = lower(dtype);
  if (name == "bfloat16" || name == "half") name = "bf16";
  if (name.starts_with("float")) name.replace(0, 5, "fp");
  if (const std::optional<Precision> precision = parse_precision(name)) return *precision;
  throw Error(fmt::format("unknown --dtype \"{}\"", dtype), "use bf16, fp16, tf32, fp32, fp64, fp8, int8 or fp4");
}

}  // namespace

void GpuFlags::add_to(std::vector<Option>& options) {
  options.push_back({"--gpu", "NAME", "The GPU, such as h100-sxm, a100-sxm or mi300x", &gpu});
  options.push_back({"--dtype", "TYPE", "The math: bf16 (default), fp16, tf32, fp32, fp64, fp8, int8 or fp4", &dtype});
  options.push_back({"--peak-tflops", "N", "Dense peak of one GPU, in place of the built-in figure", &peak_tflops});
  options.push_back({"--peak-gbps", "N", "Memory bandwidth of one GPU, in place of the built-in figure", &peak_gbps});
}

Peaks GpuFlags::peaks() const {
  PeakOptions options{.gpu = gpu, .peak_tflops = peak_tflops, .peak_gbps = peak_gbps};
  if (dtype) options.reference = precision_named(*dtype);
  Peaks peaks = peaks_for({}, options);
  if (peaks.spec != nullptr && !peaks.reference_tflops()) {
    throw Error(fmt::format("the {} has no {} math", peaks.spec->name, name_of(peaks.reference)),
                "choose another --dtype, or give --peak-tflops");
  }
  return peaks;
}

}  // namespace gpuwhy
