// Lessons whose speed-up follows from counting bytes. The arrays are far larger than L2, so every byte costs DRAM time.
#include <algorithm>
#include <cmath>

#include "bench/lessons/lesson.hpp"
#include "bench/loads.hpp"

namespace gpuwhy::bench {
namespace {

constexpr auto kTraffic = Prediction::Basis::memory_traffic;
constexpr Size kSectorValues = 32 / sizeof(float);

Array large_array(const Gpu& gpu, Element type = Element::fp32) {
  return {gpu, type, gpu.card().streaming_bytes() / sizeof(float)};
}

double sin_squared(double x) { return std::sin(x) * std::sin(x); }
double cos_squared(double x) { return std::cos(x) * std::cos(x); }
double sin2_cos2(double x) { return sin_squared(x) + cos_squared(x); }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

Work five_kernels(const Gpu& gpu) {
  const Array x = large_array(gpu), wave = large_array(gpu), sin2 = large_array(gpu), cos2 = large_array(gpu);
  const Array sum = large_array(gpu);
  const Grid grid = x.vector_grid();
  return verified("sin^2 + cos^2 in five kernels",
                  in_order({gpu.bind(GPUWHY_NAMED(elementwise_sin_fp32), grid, x, wave),
                            gpu.bind(GPUWHY_NAMED(elementwise_square_fp32), grid, wave, sin2),
                            gpu.bind(GPUWHY_NAMED(elementwise_cos_fp32), grid, x, wave),
                            gpu.bind(GPUWHY_NAMED(elementwise_square_fp32), grid, wave, cos2),
                            gpu.bind(GPUWHY_NAMED(elementwise_add_fp32), grid, sin2, cos2, sum)}),
                  {{sin2, [&](Size i) { return sin_squared(x.initial(i)); }},
                   {cos2, [&](Size i) { return cos_squared(x.initial(i)); }},
                   {sum, [&](Size i) { return sin2_cos2(x.initial(i)); }}});
}

// Gathers the fields of records into one row a field. The input holds either record after record, or rows as well.
Work gather_fields(const Gpu& gpu, bool by_record) {
  const Array in = large_array(gpu), out = large_array(gpu);
  const Size records = in.count() / kSectorValues;
  const Size record_stride = by_record ? kSectorValues : 1;
  const Size field_stride = by_record ? 1 : records;
  const Grid grid{records / kBlock / kLoadsInFlight, kSectorValues};
  const auto value = [&](Size i) { return in.initial(i % records * record_stride + i / records * field_stride); };
  return verified("read_strided", gpu.bind(GPUWHY_NAMED(read_strided), grid, in, out, record_stride, field_stride),
                  {{out, value, 0}});
}

template <typename Vector>
Work relu(const Gpu& gpu, Kernel<void(const Vector*, Vector*)> kernel, Element type) {
  return map_kernel(gpu, kernel, large_array(gpu, type), large_array(gpu, type),
                    [](double x) { return std::max(x, 0.0); });
}

Work forward_and_backward(const Gpu& gpu, bool store) {
  const Array x = large_array(gpu), y = large_array(gpu), dy = large_array(gpu), dx = large_array(gpu);
  const Grid grid = x.vector_grid();
  const auto output = [&](Size i) { return sigmoid(sigmoid(sigmoid(x.initial(i)))); };
  const auto gradient = [&](Size i) {
    double value = x.initial(i);
    double slope = dy.initial(i);
    for (int layer = 0; layer < 3; ++layer) {
      value = sigmoid(value);
      slope *= value * (1 - value);
    }
    return slope;
  };
  const auto storing = [&] {
    const Array first = large_array(gpu), second = large_array(gpu);
    return in_order({gpu.bind(GPUWHY_NAMED(sigmoids_storing), grid, x, first, second, y),
                     gpu.bind(GPUWHY_NAMED(sigmoids_backward_stored), grid, first, second, dy, dx)});
  };
  const Work work = store ? storing()
                          : in_order({gpu.bind(GPUWHY_NAMED(sigmoids), grid, x, y),
                                      gpu.bind(GPUWHY_NAMED(sigmoids_backward_recomputing), grid, x, dy, dx)});
  return verified("three sigmoids", work, {{y, output}, {dx, gradient, 1e-4, 1e-3}});
}

}  // namespace

Lesson fusion_lesson(GpuTimer& timer) {
  const Gpu& gpu = timer.gpu();
  const auto fused = [&gpu] {
    return map_kernel(gpu, GPUWHY_NAMED(fused_sin2_cos2_fp32), large_array(gpu), large_array(gpu), sin2_cos2);
  };
  return {{11.0 / 2, kTraffic, "sin^2 + cos^2 makes 11 reads and writes of each value, against 2"},
          {"five kernels", [&gpu] { return five_kernels(gpu); }},
          {"one kernel", fused}};
}

Lesson coalescing_lesson(GpuTimer& timer) {
  const Gpu& gpu = timer.gpu();
  return {{(32.0 + 4) / (4 + 4), kTraffic, "32 bytes read and 4 written for each value, against 4 and 4"},
          {"stride of 8", [&gpu] { return gather_fields(gpu, true); }},
          {"coalesced", [&gpu] { return gather_fields(gpu, false); }}};
}

Lesson precision_lesson(GpuTimer& timer) {
  const Gpu& gpu = timer.gpu();
  return {{2, kTraffic, "ReLU moves 8 bytes for each value, against 4"},
          {"FP32", [&gpu] { return relu(gpu, GPUWHY_NAMED(elementwise_relu_fp32), Element::fp32); }},
          {"BF16", [&gpu] { return relu(gpu, GPUWHY_NAMED(elementwise_relu_bf16), Element::bf16); }}};
}

Lesson recompute_lesson(GpuTimer& timer) {
  const Gpu& gpu = timer.gpu();
  return {{8.0 / 5, kTraffic, "three sigmoids, forward and backward, make 8 reads and writes of each value, against 5"},
          {"stored", [&gpu] { return forward_and_backward(gpu, true); }},
          {"recomputed", [&gpu] { return forward_and_backward(gpu, false); }}};
}

}  // namespace gpuwhy::bench
