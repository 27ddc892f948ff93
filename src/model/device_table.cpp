// Dense peaks: vendors' figures "with sparsity" are halved. GeForce tensor rates are those with FP32 accumulation,
// which is what frameworks use. On AMD, `fp32` is the matrix-core rate, which its BLAS libraries use by default.
#include <cmath>

#include "base/text.hpp"
#include "model/device.hpp"

namespace gpuwhy {
namespace {

constexpr Vendor kNvidia = Vendor::nvidia;
constexpr Vendor kAmd = Vendor::amd;

// clang-format off
constexpr DeviceSpec kDevices[] = {
  // id, name, vendor, compute, SMs, MHz, TFLOP/s {fp64, fp64 tensor, fp32, tf32, 16-bit, fp8, int8, fp4}, GB/s, GB, cache MB, W, °C, legacy MMA, source
  {"p40", "Tesla P40", kNvidia, 61, 30, 1531, {0.37, 0, 11.76, 0, 0, 0, 47, 0}, 346, 24, 3, 250, 92, 1, "NVIDIA Tesla P40 datasheet"},
  {"v100-sxm", "V100 SXM2", kNvidia, 70, 80, 1530, {7.8, 0, 15.7, 0, 125, 0, 0, 0}, 900, 32, 6, 300, 87, 1, "NVIDIA V100 datasheet"},
  {"v100-pcie", "V100 PCIe", kNvidia, 70, 80, 1380, {7, 0, 14, 0, 112, 0, 0, 0}, 900, 32, 6, 250, 87, 1, "NVIDIA V100 datasheet"},
  {"v100s", "V100S PCIe", kNvidia, 70, 80, 1597, {8.2, 0, 16.4, 0, 130, 0, 0, 0}, 1134, 32, 6, 250, 87, 1, "NVIDIA V100 datasheet"},
  {"t4", "T4", kNvidia, 75, 40, 1590, {0.25, 0, 8.1, 0, 65, 0, 130, 0}, 320, 16, 4, 70, 93, 1, "NVIDIA Turing architecture whitepaper"},
  {"a10", "A10", kNvidia, 86, 72, 1695, {0.49, 0, 31.2, 62.5, 125, 0, 250, 0}, 600, 24, 6, 150, 95, 1, "NVIDIA A10 datasheet"},
  {"a10g", "A10G", kNvidia, 86, 80, 1710, {0.55, 0, 35, 35, 70, 0, 140, 0}, 600, 24, 6, 300, 95, 1, "NVIDIA A10G datasheet for AWS"},
  {"a40", "A40", kNvidia, 86, 84, 1740, {0.58, 0, 37.4, 74.8, 149.7, 0, 299.3, 0}, 696, 48, 6, 300, 95, 1, "NVIDIA Ampere GA102 whitepaper"},
  {"rtx-a6000", "RTX A6000", kNvidia, 86, 84, 1800, {0.6, 0, 38.7, 77.4, 154.8, 0, 309.7, 0}, 768, 48, 6, 300, 95, 1, "NVIDIA Ampere GA102 whitepaper"},
  {"a100-sxm", "A100 SXM 80GB", kNvidia, 80, 108, 1410, {9.7, 19.5, 19.5, 156, 312, 0, 624, 0}, 2039, 80, 40, 400, 89, 1, "NVIDIA A100 datasheet"},
  {"a100-sxm-40gb", "A100 SXM 40GB", kNvidia, 80, 108, 1410, {9.7, 19.5, 19.5, 156, 312, 0, 624, 0}, 1555, 40, 40, 400, 89, 1, "NVIDIA A100 datasheet"},
  {"a100-pcie", "A100 PCIe 80GB", kNvidia, 80, 108, 1410, {9.7, 19.5, 19.5, 156, 312, 0, 624, 0}, 1935, 80, 40, 300, 89, 1, "NVIDIA A100 datasheet"},
  {"a100-pcie-40gb", "A100 PCIe 40GB", kNvidia, 80, 108, 1410, {9.7, 19.5, 19.5, 156, 312, 0, 624, 0}, 1555, 40, 40, 250, 89, 1, "NVIDIA A100 datasheet"},
  {"l4", "L4", kNvidia, 89, 58, 2040, {0.47, 0, 30.3, 60, 121, 242, 242, 0}, 300, 24, 48, 72, 87, 1, "NVIDIA L4 datasheet"},
  {"l40", "L40", kNvidia, 89, 142, 2490, {1.41, 0, 90.5, 90.5, 181, 362, 362, 0}, 864, 48, 96, 300, 87, 1, "NVIDIA L40 datasheet"},
  {"l40s", "L40S", kNvidia, 89, 142, 2520, {1.43, 0, 91.6, 183, 362, 733, 733, 0}, 864, 48, 96, 350, 87, 1, "NVIDIA L40S datasheet"},
  {"h100-sxm", "H100 SXM", kNvidia, 90, 132, 1830, {33.5, 66.9, 66.9, 494.7, 989.4, 1978.9, 1978.9, 0}, 3352, 80, 50, 700, 87, 0.5, "NVIDIA H100 architecture whitepaper"},
  {"h100-pcie", "H100 PCIe", kNvidia, 90, 114, 1620, {25.6, 51.2, 51.2, 378, 756, 1513, 1513, 0}, 2039, 80, 50, 350, 87, 0.5, "NVIDIA H100 architecture whitepaper"},
  {"h100-nvl", "H100 NVL", kNvidia, 90, 132, 1545, {30, 60, 60, 417.5, 835.5, 1670.5, 1670.5, 0}, 3938, 94, 60, 400, 87, 0.5, "NVIDIA H100 datasheet and H100 NVL product brief"},
  {"h800-sxm", "H800 SXM", kNvidia, 90, 132, 1830, {1, 1, 66.9, 494.7, 989.4, 1978.9, 1978.9, 0}, 3352, 80, 50, 700, 87, 0.5, "NVIDIA H800 datasheet"},
  {"h800-pcie", "H800 PCIe", kNvidia, 90, 114, 1620, {0.8, 0.8, 51.2, 378, 756, 1513, 1513, 0}, 2039, 80, 50, 350, 87, 0.5, "NVIDIA H800 datasheet"},
  {"h200-sxm", "H200 SXM", kNvidia, 90, 132, 1830, {33.5, 66.9, 66.9, 494.7, 989.4, 1978.9, 1978.9, 0}, 4814, 141, 60, 700, 87, 0.5, "NVIDIA H200 datasheet; bandwidth from its memory clock"},
  {"h200-nvl", "H200 NVL", kNvidia, 90, 132, 1545, {30, 60, 60, 417.5, 835.5, 1670.5, 1670.5, 0}, 4814, 141, 60, 600, 87, 0.5, "NVIDIA H200 datasheet; bandwidth from its memory clock"},
  {"gh200", "GH200 96GB", kNvidia, 90, 132, 1830, {33.5, 66.9, 66.9, 494.7, 989.4, 1978.9, 1978.9, 0}, 4000, 96, 60, 900, 87, 0.5, "NVIDIA GH200 datasheet; the module's power is configurable"},
  {"gh200-144gb", "GH200 144GB", kNvidia, 90, 132, 1830, {33.5, 66.9, 66.9, 494.7, 989.4, 1978.9, 1978.9, 0}, 4900, 144, 60, 900, 87, 0.5, "NVIDIA GH200 datasheet; the module's power is configurable"},
  {"b200", "B200", kNvidia, 100, 148, 1856, {37, 37, 75, 1125, 2250, 4500, 4500, 9000}, 7700, 180, 126, 1000, 87, 1, "NVIDIA Blackwell datasheet, HGX B200"},
  {"rtx-3090", "GeForce RTX 3090", kNvidia, 86, 82, 1695, {0.56, 0, 35.6, 35.6, 71, 0, 284, 0}, 936, 24, 6, 350, 95, 1, "NVIDIA Ampere GA102 whitepaper"},
  {"rtx-4090", "GeForce RTX 4090", kNvidia, 89, 128, 2520, {1.29, 0, 82.6, 82.6, 165.2, 330.3, 660.6, 0}, 1008, 24, 72, 450, 87, 1, "NVIDIA Ada architecture whitepaper"},
  {"rtx-5090", "GeForce RTX 5090", kNvidia, 120, 170, 2407, {1.64, 0, 104.8, 104.8, 209.5, 419, 838, 1676}, 1792, 32, 96, 575, 87, 1, "NVIDIA RTX Blackwell architecture whitepaper"},
  {"mi100", "Instinct MI100", kAmd, 90, 120, 1502, {11.5, 0, 46.1, 0, 184.6, 0, 184.6, 0}, 1229, 32, 8, 300, 100, 1, "AMD Instinct MI100 datasheet"},
  {"mi210", "Instinct MI210", kAmd, 90, 104, 1700, {22.6, 45.3, 45.3, 0, 181, 0, 181, 0}, 1638, 64, 8, 300, 100, 1, "AMD Instinct MI210 datasheet"},
  {"mi250", "Instinct MI250 (one of its two dies)", kAmd, 90, 104, 1700, {22.6, 45.3, 45.3, 0, 181, 0, 181, 0}, 1638, 64, 8, 280, 100, 1, "AMD Instinct MI200 series datasheet, halved"},
  {"mi250x", "Instinct MI250X (one of its two dies)", kAmd, 90, 110, 1700, {23.9, 47.9, 47.9, 0, 191.5, 0, 191.5, 0}, 1638, 64, 8, 280, 100, 1, "AMD Instinct MI200 series datasheet, halved"},
  {"mi300x", "Instinct MI300X", kAmd, 94, 304, 2100, {81.7, 163.4, 163.4, 653.7, 1307.4, 2614.9, 2614.9, 0}, 5300, 192, 256, 750, 100, 1, "AMD Instinct MI300X datasheet"},
  {"mi325x", "Instinct MI325X", kAmd, 94, 304, 2100, {81.7, 163.4, 163.4, 653.7, 1307.4, 2614.9, 2614.9, 0}, 6000, 256, 256, 1000, 100, 1, "AMD Instinct MI325X datasheet"},
  {"mi350x", "Instinct MI350X", kAmd, 95, 256, 2200, {72.1, 72.1, 144.2, 0, 2306.9, 4613.7, 4613.7, 9227.5}, 8000, 288, 256, 1000, 100, 1, "AMD CDNA 4 architecture whitepaper"},
  {"mi355x", "Instinct MI355X", kAmd, 95, 256, 2400, {78.6, 78.6, 157.3, 0, 2516.6, 5033.2, 5033.2, 10066.3}, 8000, 288, 256, 1400, 100, 1, "AMD CDNA 4 architecture whitepaper"},
};
// clang-format on

}  // namespace

std::span<const DeviceSpec> device_table() { return kDevices; }

std::optional<double> DeviceSpec::peak_tflops(Precision precision) const {
  const double peak = tflops[static_cast<std::size_t>(precision)];
  return peak > 0 ? std::optional(peak) : std::nullopt;
}

// Every such figure is a power of two, and rounding to it undoes the datasheets' use of different clocks for different
// pipes.
std::optional<double> DeviceSpec::flops_per_cycle(Precision precision) const {
  const std::optional<double> peak = peak_tflops(precision);
  if (!peak) return std::nullopt;
  return std::exp2(std::round(std::log2(*peak * 1e6 / (sms * clock_mhz))));
}

// Idle cards drew 10-14% of their limit (A100, H100, H200); an MI300X drew 23%.
double idle_power_share(Vendor vendor) { return vendor == Vendor::amd ? 0.2 : 0.12; }

std::optional<double> mig_share(std::string_view profile, std::string_view board_name) {
  const bool four_slices = contains(board_name, "A30") || contains(board_name, "RTX PRO");
  const double slices = parse_number(profile.substr(0, profile.find_first_of("cg"))).value_or(0);
  const double share = slices / (four_slices ? 4 : 7);
  return share > 0 && share <= 1 ? std::optional(share) : std::nullopt;
}

}  // namespace gpuwhy
