#include <algorithm>

#include "bench/gpu_timer.hpp"
#include "bench/loads.hpp"

namespace gpuwhy::bench {
namespace {

// Time for the power limit to settle the clock.
constexpr Nanoseconds kWarmUp = 400 * kMillisecond;

// A forward matmul, then those that give the gradients of its left and right operands.
void add_with_gradients(std::vector<MatmulShape>& shapes, const MatmulShape& forward) {
  const Size m = forward.m, n = forward.n, k = forward.k, batch = forward.batch;
  shapes.push_back(forward);
  shapes.push_back({m, k, n, batch, false, !forward.b_transposed});
  shapes.push_back({forward.b_transposed ? n : k, forward.b_transposed ? k : n, m, batch, true, false});
}

std::vector<MatmulShape> weight_matmuls(const LayerShape& layer, Size tokens) {
  std::vector<MatmulShape> shapes;
  for (const Projection& projection : layer.projections) {
    const Size copies = projection.copies;
    // Experts get equal shares of the tokens, padded to the 16 bytes that the fast kernels load.
    const Size rows = copies == 1 ? tokens : (tokens * projection.visits + 8 * copies - 1) / (8 * copies) * 8;
    add_with_gradients(shapes,
                       {rows, static_cast<Size>(projection.outputs), static_cast<Size>(projection.inputs), copies});
  }
  return shapes;
}

std::vector<MatmulShape> attention_matmuls(const LayerShape& layer, Size batch, Size seq_len) {
  std::vector<MatmulShape> shapes;
  const Size heads = batch * layer.heads;
  add_with_gradients(shapes, {seq_len, seq_len, static_cast<Size>(layer.key_size), heads});
  add_with_gradients(shapes, {seq_len, static_cast<Size>(layer.value_size), seq_len, heads, false, false});
  return shapes;
}

// All of them use the same three arrays, so that a wide layer fits on a small card.
Load chain(const Blas& blas, const std::vector<MatmulShape>& shapes) {
  const auto array_for = [&](Size (MatmulShape::*count)() const) {
    Size most = 0;
    for (const MatmulShape& shape : shapes) most = std::max(most, (shape.*count)());
    return Array(*blas.gpu, Element::bf16, most);
  };
  const Array a = array_for(&MatmulShape::a_count), b = array_for(&MatmulShape::b_count);
  const Array c = array_for(&MatmulShape::c_count);
  std::vector<Work> parts;
  double flops = 0;
  for (const MatmulShape& shape : shapes) {
    parts.push_back(Matmul(blas, shape, a, b, c).work());
    flops += shape.flops();
  }
  return {in_order(std::move(parts)), flops};
}

LayerResult measure_layer(GpuTimer& timer, const LayerShape& shape, const TransformerOptions& options) {
  LayerResult layer{shape};
  Load weights;
  const auto pass = [&](const Work& work, double flops) {
    return LayerPass{flops, timer.time(work, {kWarmUp, options.timed})};
  };
  timer.attempt(shape.name, [&] {
    weights = chain(timer.blas(), weight_matmuls(shape, options.batch * options.seq_len));
    layer.weights = pass(weights.work, weights.amount);
  });
  if (!layer.weights) return layer;
  timer.attempt(shape.name + " with attention", [&] {
    const Load scores = chain(timer.blas(), attention_matmuls(shape, options.batch, options.seq_len));
    layer.with_attention = pass(in_order({weights.work, scores.work}), weights.amount + scores.amount);
  });
  return layer;
}

}  // namespace

TransformerResult measure_layers(const TransformerOptions& options, const Progress& progress) {
  TransformerResult result;
  result.batch = options.batch;
  result.seq_len = options.seq_len;
  GpuTimer timer(options.device, result, progress);
  timer.blas();  // without it there is nothing to measure, so its absence is an error here
  for (const LayerShape& shape : options.layers) result.layers.push_back(measure_layer(timer, shape, options));
  return result;
}

}  // namespace gpuwhy::bench
