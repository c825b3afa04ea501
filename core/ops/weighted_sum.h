#pragma once

#include "core/ir/evaluation.h"
#include "core/ops/fused_activation.h"
#include "core/ops/integer_math.h"

namespace oned {

// What convolutions and FULLY_CONNECTED share: inputs (x, weights, bias?), and each output being
// a sum of products, plus a bias, through an activation.

struct WeightedInputs {
  static constexpr int kInput = 0;
  static constexpr int kWeights = 1;
  static constexpr int kBias = 2;
};

/// Checks the bias and the types, and sets the output. Its last axis is `channel_axis` of the
/// weights.
void infer_weighted_sum(Inference& io, Activation activation, int channel_axis, Shape output);

/// The real factor from the integer sum of `channel` to the output's scale.
double sum_to_output_scale(const TensorType& input, const TensorType& weights,
                           const TensorType& output, int64_t channel);

/// Computes outputs from elements of type `In` and weights of type `Weight`.
template <class In, class Weight>
class WeightedSum {
 public:
  WeightedSum(const Evaluation& io, Activation activation)
      : input_(io.input(0)), weights_(io.input(1)), output_(io.output()), activation_(activation) {
    if (io.has_input(2)) bias_ = io.input(2);
    if constexpr (!kIsFloat) range_ = clamp_range(activation, output_.type());
  }

  /// Starts the next output, which belongs to `channel`.
  void start(int64_t channel) {
    channel_ = channel;
    sum_ = 0;
    weight_zero_ = weights_.affine(channel).zero_point;
  }

  /// Adds `count` products of consecutive elements.
  void add(int64_t input_offset, int64_t weight_offset, int64_t count) {
    const In* x = input_.as<In>().data() + input_offset;
    const Weight* w = weights_.as<Weight>().data() + weight_offset;
    Sum sum = sum_;
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (kIsFloat) {
        sum += x[i] * w[i];
      } else {
        sum += int64_t{x[i] - input_zero_} * (w[i] - weight_zero_);
      }
    }
    sum_ = sum;
  }

  void finish() {
    In& out = output_.as<In>()[next_output_++];
    if constexpr (kIsFloat) {
      out = activate(activation_, sum_ + (bias_ ? bias_->as<float>()[channel_] : 0));
    } else {
      constexpr int64_t kLimit = int64_t{1} << 60;
      const int64_t bias = bias_ ? std::clamp(integer_at(*bias_, channel_), -kLimit, kLimit) : 0;
      const Multiplier scale(
          sum_to_output_scale(input_.type(), weights_.type(), output_.type(), channel_));
      const bool is_wide = sizeof(In) == 2 && (!bias_ || bias_->dtype() == DType::kInt64);
      const int64_t scaled =
          is_wide ? scale.apply_wide(sum_ + bias) : scale(saturate<int32_t>(sum_ + bias));
      out = std::clamp(scaled + output_.affine().zero_point, range_.min, range_.max);
    }
  }

 private:
  static constexpr bool kIsFloat = std::is_floating_point_v<In>;
  using Sum = std::conditional_t<kIsFloat, float, int64_t>;

  TensorView input_;
  TensorView weights_;
  std::optional<TensorView> bias_;
  MutableTensorView output_;
  Activation activation_;
  IntegerRange range_{};
  int32_t input_zero_ = input_.affine().zero_point;
  int32_t weight_zero_ = 0;
  int64_t channel_ = 0;
  int64_t next_output_ = 0;
  Sum sum_ = 0;
};

/// Calls `body` with the WeightedSum for the operator's types.
template <class Body>
void with_weighted_sum(const Evaluation& io, Activation activation, const Body& body) {
  visit_type<float, int8_t, uint8_t, int16_t>(io.input(0).dtype(), [&]<class In>(In) {
    if constexpr (std::is_same_v<In, int16_t>) {
      if (io.input(1).dtype() == DType::kInt8) return body(WeightedSum<In, int8_t>(io, activation));
    }
    body(WeightedSum<In, In>(io, activation));
  });
}

}  // namespace oned
