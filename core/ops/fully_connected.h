#pragma once

#include "core/ir/operator.h"
#include "core/ops/weighted_sum.h"

namespace oned {

/// Weights [out, in]. The input is taken as rows of `in` elements.
struct FullyConnected : WeightedInputs {
  static const OpDef def;
  static constexpr int kChannelAxis = 0;
  static constexpr int32_t kRowMajor = 0;
  /// Blocks of 4 by 16 uint8 weights, each less 128. A second output is TFLite's workspace.
  static constexpr int32_t kShuffled4x16 = 1;
  /// Float weights in the order [out / 16][in][16]. Only circle has it.
  static constexpr int32_t kShuffled16x1 = 127;
  Activation activation = Activation::kNone;
  /// Anything that reads the weights must check this.
  int32_t weights_format = kRowMajor;
  bool keep_num_dims = false;
  bool asymmetric_quantize_inputs = false;
  DType quantized_bias_type = DType::kFloat32;

  void fields(Fields& f) {
    f("fused_activation_function", activation)("weights_format", weights_format);
    f("keep_num_dims", keep_num_dims)("asymmetric_quantize_inputs", asymmetric_quantize_inputs);
    f("quantized_bias_type", quantized_bias_type);
  }
};

}  // namespace oned
