#pragma once

#include <string>

#include "core/ir/operator.h"
#include "core/ops/fused_activation.h"

namespace oned {

/// Divides by the length of each vector along the last axis.
struct L2Normalization {
  static const OpDef def;
  /// Shorter vectors are divided by this.
  static constexpr float kLeastLength = 1e-6F;
  Activation activation = Activation::kNone;
  void fields(Fields& f) { f("fused_activation_function", activation); }
};

/// x / (bias + alpha * the sum of squares within `radius` along the last axis) ^ beta
struct LocalResponseNormalization {
  static const OpDef def;
  int32_t radius = 0;
  float bias = 0;
  float alpha = 0;
  float beta = 0;
  void fields(Fields& f) { f("radius", radius)("bias", bias)("alpha", alpha)("beta", beta); }
};

/// Inputs (x, gamma, beta): standardizes each channel of each sample. Gamma and beta have one
/// element, or one for each channel.
struct InstanceNorm {
  static const OpDef def;
  float epsilon = 0;
  Activation activation = Activation::kNone;
  void fields(Fields& f) { f("epsilon", epsilon)("fused_activation_function", activation); }
  /// As in ONE, images have their channels last, and sequences ahead of their length.
  static int channel_axis(int rank) { return rank == 3 ? 1 : 3; }
};

/// Inputs (x, gamma): divides by the root mean square along the last axis.
struct RmsNorm {
  static const OpDef def;
  float epsilon = 0;
  void fields(Fields& f) { f("epsilon", epsilon); }
};

/// TensorFlow's, with inputs (x, scale, offset, mean, variance). While training, it takes the
/// batch's own mean and variance. Further outputs are those two, twice over, and a scalar 0.
struct FusedBatchNormV3 {
  static const OpDef def;
  float epsilon = 1e-4F;
  bool is_training = true;
  std::string data_format = "NHWC";
  void fields(Fields& f) {
    f("epsilon", epsilon)("is_training", is_training)("data_format", data_format);
  }
  int channel_axis(int rank) const { return data_format.starts_with("NC") ? 1 : rank - 1; }
};

}  // namespace oned
