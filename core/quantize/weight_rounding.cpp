#include "core/quantize/weight_rounding.h"

#include "core/base/thread_pool.h"
#include "core/quantize/constants.h"
#include "core/quantize/operator_rules.h"

namespace oned {
namespace {

/// L, row by row, with L times its transpose equal to `products` plus damping. Each column is then
/// divided by its element on the diagonal.
std::vector<float> scaled_cholesky(std::span<const float> products, int64_t size,
                                   int64_t observations) {
  double trace = 0;
  for (int64_t i = 0; i < size; ++i) trace += products[i * size + i];
  std::vector<float> scaled(size * size);
  if (!std::isnormal(trace)) return scaled;
  // Few observations leave directions unseen, in which errors would otherwise cost nothing.
  const double damping = trace / size * (0.01 + 0.1 * size / observations);
  std::vector<double> rest(products.begin(), products.end()), column(size);
  for (int64_t j = 0; j < size; ++j) {
    const double pivot = std::max(rest[j * size + j] + damping, damping);
    for (int64_t i = j + 1; i < size; ++i) column[i] = rest[i * size + j];
    for (int64_t i = j + 1; i < size; ++i) {
      const double factor = column[i] / pivot;
      scaled[i * size + j] = static_cast<float>(factor);
      for (int64_t k = j + 1; k <= i; ++k) rest[i * size + k] -= factor * column[k];
    }
  }
  return scaled;
}

/// With few levels, clipping a channel's outliers gains more than it loses.
FloatRange best_range(std::span<const float> weights, const WeightMatrix& matrix, int64_t channel,
                      FloatRange whole, const Scheme& scheme) {
  FloatRange best = whole;
  double least = INFINITY;
  for (int percent = 100; percent >= 40; percent -= 5) {
    const float share = static_cast<float>(percent) / 100;
    const FloatRange range{whole.min * share, whole.max * share};
    const Grid grid = scheme.weight_grid(range);
    double error = 0;
    for (int64_t column = 0; column < matrix.columns; ++column) {
      const float weight = weights[matrix.index(channel, column)];
      error += double{grid.nearest(weight) - weight} * (grid.nearest(weight) - weight);
    }
    if (error >= least) continue;
    least = error;
    best = range;
  }
  return best;
}

}  // namespace

TunedLayer tune_layer(const Node& layer, Precision precision, const InputMoments& moments,
                      int threads) {
  const WeightMatrix matrix = WeightMatrix::of(layer).value();
  const Scheme& scheme = *precision.scheme;
  const Value& constant = *layer.input(LayerOperands::kWeights);
  const std::span<const float> weights = constant.data->as<float>();
  const int64_t width = matrix.block_width(), blocks = matrix.blocks();
  ThreadPool pool(threads);

  std::vector<std::vector<float>> factors(matrix.groups * blocks);
  pool.for_each(std::ssize(factors), [&](int64_t i, int) {
    const auto products =
        moments.products.data.as<float>().subspan(i * width * width, width * width);
    factors[i] = scaled_cholesky(products, width, moments.observations);
  });

  const std::optional<int> axis = weight_axis(layer, precision.granularity);
  std::vector<FloatRange> ranges = ranges_of(constant, axis);
  std::vector<float> rounded(weights.size());
  std::vector<double> mean_errors(matrix.channels);
  pool.for_each(matrix.channels, [&](int64_t channel, int) {
    if (axis && scheme.weights == DType::kInt4) {
      ranges[channel] = best_range(weights, matrix, channel, ranges[channel], scheme);
    }
    const Grid grid = scheme.weight_grid(ranges[axis ? channel : 0]);
    for (int64_t block = 0; block < blocks; ++block) {
      const int64_t number = matrix.group_of(channel) * blocks + block, first = block * width;
      std::vector<float> owed(width);
      for (int64_t i = std::min(width, matrix.columns - first) - 1; i >= 0; --i) {
        const int64_t index = matrix.index(channel, first + i);
        rounded[index] = grid.nearest(weights[index] + owed[i]);
        const float error = weights[index] - rounded[index];
        const float* shares = &factors[number][i * width];
        for (int64_t j = 0; j < i; ++j) owed[j] += shares[j] * error;
        mean_errors[channel] += double{error} * moments.means[number * width + i];
      }
    }
  });

  TunedLayer tuned{precision, Bytes::of(rounded), std::move(ranges)};
  if (const Value* bias = layer.input(layer_operands(layer).value().bias)) {
    std::vector<float> corrected(matrix.channels);
    std::ranges::transform(bias->data->as<float>(), mean_errors, corrected.begin(), std::plus());
    tuned.bias = Bytes::of(corrected);
  }
  return tuned;
}

}  // namespace oned
