#pragma once

#include <unordered_map>
#include <vector>

#include "core/ir/graph.h"
#include "core/quantize/scheme.h"

namespace oned {

using Ranges = std::unordered_map<const Value*, FloatRange>;

/// A layer's constants, chosen to suit its inputs.
struct TunedLayer {
  /// They serve this precision alone.
  Precision precision;
  /// Floats that lie on the grids of `ranges`.
  Bytes weights;
  std::vector<FloatRange> ranges;
  std::optional<Bytes> bias;
};

/// All that is decided about how to quantize a FloatModel, whose nodes and values it refers to.
struct Recipe {
  Precision precision_of(const Node* node) const {
    const auto found = precisions.find(node);
    return found == precisions.end() ? Precision::float32() : found->second;
  }

  std::unordered_map<const Node*, Precision> precisions;
  /// Of the main graph's ports. Those that are not float have the float32 scheme.
  std::vector<const Scheme*> inputs;
  std::vector<const Scheme*> outputs;
  /// Of each activation that calibration saw.
  Ranges ranges;
  /// These take their place for 8 bits, where clipping pays.
  Ranges narrow_ranges;
  std::unordered_map<const Node*, TunedLayer> tuned_layers;
  /// Gives a max pool's output the parameters of its input, which TFLite's schemes always do.
  bool tf_style_max_pool = false;
  /// Keeps each activation's calibrated range in the model.
  bool save_min_max = false;
};

}  // namespace oned
