#pragma once

#include "core/ops/copying.h"
#include "core/ops/fused_activation.h"
#include "core/ops/hybrid.h"
#include "core/ops/integer_math.h"

namespace oned {

// What convolutions and matrix products share: each output is a sum of products, plus a bias,
// through an activation, in whatever form the weights are stored.

struct WeightedInputs {
  static constexpr int kInput = 0;
  static constexpr int kWeights = 1;
  static constexpr int kBias = 2;
};

/// How an integer sum comes to the output's scale. TFLite's kernels differ in this.
enum class Rescaling {
  /// With Multiplier's two roundings.
  kFixedPoint,
  /// With Multiplier::apply_wide().
  kWideFixedPoint,
  /// In double precision.
  kReal,
};

struct SumRules {
  Activation activation = Activation::kNone;
  /// The weights' axis that becomes the output's last.
  int channel_axis = 0;
  int input = WeightedInputs::kInput;
  int bias = WeightedInputs::kBias;

  // The rest is for the kernel alone.
  Rescaling rescaling = Rescaling::kFixedPoint;
  /// Under hybrid weights, each `row_length` elements of the input are quantized together.
  RowScheme row_scheme = RowScheme::kSymmetric;
  int64_t row_length = 1;
  /// Where an operand's elements lie, in the order in which the kernel counts them, if that is not
  /// the order of memory.
  std::optional<StridedBox> input_order;
  std::optional<StridedBox> weights_order;
  /// uint8 weights whose bytes are int8 values, with the zero point taken off already.
  bool has_signed_bytes = false;
};

/// Checks the bias and the types, and sets the output, which is of the input's type or of `wider`.
void infer_weighted_sum(Inference& io, const SumRules& rules, Shape output, TypeSet wider = {});

/// The real factor from the integer sum of `channel` to the output's scale.
double sum_to_output_scale(const TensorType& input, const TensorType& weights,
                           const TensorType& output, int64_t channel);

/// A convolution's: int16 sums are wide, unless the bias or the attribute says int32.
Rescaling convolution_rescaling(const Evaluation& io, const SumRules& rules, DType bias_type);

/// Computes the outputs one after another.
class WeightedSum {
 public:
  WeightedSum(const Evaluation& io, const SumRules& rules);

  /// Adds `count` products of consecutive elements to the next output.
  void add(int64_t input_offset, int64_t weight_offset, int64_t count) {
    last_input_ = input_offset;
    if (in_floats_) {
      real_sum_ = dot(real_sum_, &real_input_[input_offset], &real_weights_[weight_offset], count);
    } else {
      sum_ = dot(sum_, &input_[input_offset], &weights_[weight_offset], count);
    }
  }
  /// Writes that output, which belongs to `channel`.
  void finish(int64_t channel);

 private:
  template <class Sum, class T>
  static Sum dot(Sum sum, const T* x, const T* w, int64_t count) {
    for (int64_t i = 0; i < count; ++i) sum += Sum{x[i]} * w[i];
    return sum;
  }
  void quantize_rows(const Evaluation& io, std::span<const float> input);
  /// What one unit of an integer sum stands for.
  double sum_scale(int64_t channel) const;
  int64_t rescaled(int64_t sum, int64_t channel) const;

  SumRules rules_;
  const TensorType& input_type_;
  const TensorType& weights_type_;
  std::optional<TensorView> bias_;
  MutableTensorView output_;
  IntegerRange range_{};

  bool in_floats_;
  const float* real_input_ = nullptr;
  const float* real_weights_ = nullptr;
  /// Less their zero points.
  const int32_t* input_ = nullptr;
  const int32_t* weights_ = nullptr;
  std::span<float> row_scales_;

  float real_sum_ = 0;
  int64_t sum_ = 0;
  int64_t last_input_ = 0;
  int64_t next_output_ = 0;
};

}  // namespace oned
