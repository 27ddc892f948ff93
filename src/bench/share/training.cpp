#include <algorithm>

#include "bench/blas.hpp"
#include "bench/share/worker.hpp"

namespace gpuwhy::bench {
namespace {

constexpr float kLearningRate = 1e-4F;
constexpr double kBfloatTolerance = 1e-2;

// Collects the operations of a step. Each is verified on random inputs, so its output is made random again for the
// next.
class Step {
 public:
  explicit Step(const Gpu& gpu) : gpu_(gpu), blas_(gpu) {}

  Array array(Size count) const { return {gpu_, Element::bf16, count}; }

  Array matmul(const MatmulShape& shape, const Array& a, const Array& b) {
    const Array c = array(shape.c_count());
    flops_ += shape.flops();
    return add(Matmul(blas_, shape, a, b, c).work(), c);
  }

  Array relu(const Array& in) {
    const Array out = array(in.count());
    return add(
        map_kernel(gpu_, GPUWHY_NAMED(elementwise_relu_bf16), in, out, [](double x) { return std::max(x, 0.0); }), out);
  }

  Array relu_backward(const Array& activation, const Array& gradient) {
    const Array out = array(activation.count());
    const Work work =
        gpu_.bind(GPUWHY_NAMED(elementwise_relu_backward_bf16), out.vector_grid(), activation, gradient, out);
    const auto value = [&](Size i) { return activation.initial(i) > 0 ? gradient.initial(i) : 0; };
    return add(verified("ReLU's gradient", work, {{out, value, 0, 1, 32}}), out);
  }

  Array difference(const Array& a, const Array& b) {
    const Array out = array(a.count());
    const auto value = [&](Size i) { return a.initial(i) - b.initial(i); };
    return add(verified("a difference", add_scaled(a, b, out, -1), {{out, value, kBfloatTolerance, 1, 32}}), out);
  }

  // In place, by the kernel that `difference` has verified.
  void update(const Array& weights, const Array& gradient) {
    parts_.push_back(add_scaled(weights, gradient, weights, -kLearningRate));
  }

  Load load() const { return {in_order(parts_), flops_}; }

 private:
  Work add_scaled(const Array& a, const Array& b, const Array& out, float scale) const {
    return gpu_.bind(GPUWHY_NAMED(elementwise_add_scaled_bf16), out.vector_grid(), a, b, out, scale);
  }

  Array add(Work work, const Array& output) {
    parts_.push_back(std::move(work));
    output.randomize();
    return output;
  }

  const Gpu& gpu_;
  Blas blas_;
  std::vector<Work> parts_;
  double flops_ = 0;
};

}  // namespace

Load training_step(const Gpu& gpu) {
  const Size tokens = gpu.card().matmul_side() * 2;
  const Size width = gpu.card().matmul_side() / 4;
  const Size inner = 4 * width;
  Step step(gpu);
  const Array x = step.array(tokens * width), target = step.array(tokens * width);
  const Array w1 = step.array(inner * width), w2 = step.array(width * inner);

  const Array hidden = step.relu(step.matmul({tokens, inner, width}, x, w1));
  const Array error = step.difference(step.matmul({tokens, width, inner}, hidden, w2), target);

  const Array w2_gradient = step.matmul({width, inner, tokens, 1, true, false}, error, hidden);
  const Array hidden_gradient =
      step.relu_backward(hidden, step.matmul({tokens, inner, width, 1, false, false}, error, w2));
  const Array w1_gradient = step.matmul({inner, width, tokens, 1, true, false}, hidden_gradient, x);

  step.update(w1, w1_gradient);
  step.update(w2, w2_gradient);
  return step.load();
}

}  // namespace gpuwhy::bench
