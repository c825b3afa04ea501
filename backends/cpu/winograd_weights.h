#pragma once

#include "backends/cpu/packed_layer.h"

namespace oned::cpu {

/// A 3x3 layer's weights as a matrix for each point of a square of `outputs` by `outputs`.
struct WinogradWeights {
  WinogradWeights(const Layer& layer, int outputs, const KernelTable& table, WeightCache& cache);

  int64_t side() const { return outputs + 2; }
  int64_t points() const { return side() * side(); }

  int outputs;
  const GemmKernels& kernels;
  /// Of depth.
  int64_t words;
  /// The same columns as a PackedLayer's. Each is by point, word, column and element.
  std::vector<Panel> panels;
  std::shared_ptr<const Buffer> weights;
  ChannelFactors factors;
};

/// The largest square, of 4, 2 or 0 outputs a side, for which bytes stay exact, and floats
/// finite.
int largest_safe_square(const Layer& layer);

}  // namespace oned::cpu
