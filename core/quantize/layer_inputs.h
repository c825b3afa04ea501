#pragma once

#include "core/quantize/sample_runs.h"

namespace oned {

/// A layer's weights as a matrix: a row for each output channel, and a column for each input that
/// one output reads. The channels fall into groups that read different inputs.
struct WeightMatrix {
  /// For CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED with plain constant weights.
  static std::optional<WeightMatrix> of(const Node& layer);

  int64_t index(int64_t channel, int64_t column) const {
    return is_transposed ? column * channels + channel : channel * columns + column;
  }
  int64_t group_of(int64_t channel) const { return channel / (channels / groups); }

  /// The columns are taken in blocks, and only those of one block as correlated, since the work
  /// grows with the cube of their number.
  int64_t blocks() const { return divide_up(columns, 768); }
  int64_t block_width() const { return divide_up(columns, blocks()); }

  int64_t channels;
  int64_t columns;
  int64_t groups;
  bool is_transposed;
};

/// The moments of the inputs that a layer's weights meet.
struct InputMoments {
  int64_t observations;
  /// [groups, blocks, width]
  std::vector<float> means;
  /// [groups, blocks, width, width]: the mean products, around the means if the layer has a bias.
  Tensor products;
};

/// Calls `visit` with the moments of each of `layers` that the samples reach. It runs the samples
/// as often as it must to hold a bounded number of inputs in memory.
void for_each_moments(const Model& model, std::span<const Node* const> layers,
                      const Samples& samples, const Bench& bench,
                      const std::function<void(const Node&, const InputMoments&)>& visit);

}  // namespace oned
