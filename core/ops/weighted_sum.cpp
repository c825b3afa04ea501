#include "core/ops/weighted_sum.h"

#include "core/ir/state.h"
#include "core/ops/decoding.h"
#include "core/ops/elements.h"
#include "core/ops/ggml_blocks.h"
#include "core/ops/strided_offset.h"

namespace oned {
namespace {

constexpr int kWeights = WeightedInputs::kWeights;

TypeSet weight_types(DType input) {
  constexpr TypeSet kSigned = {DType::kInt4, DType::kInt8};
  if (input == DType::kInt8) return kSigned;
  if (input == DType::kUInt8) return {DType::kUInt8};
  if (input == DType::kInt16) return kSigned | TypeSet{DType::kInt16};
  return kFloatOrQuantized | kGgmlTypes |
         TypeSet{DType::kFloat16, DType::kBFloat16, DType::kInt4, DType::kUInt4};
}

TypeSet bias_types(DType input) {
  if (input == DType::kInt16) return kIndexTypes;
  return is_narrow_integer(input) ? TypeSet{DType::kInt32}
                                  : TypeSet{DType::kFloat32, DType::kFloat16};
}

void supports_weights(Inference& io, const SumRules& rules) {
  const DType input = io.type(rules.input), weights = io.type(kWeights);
  io.supported_if(weight_types(input).contains(weights), weights,
                  " weights are not supported with ", input, " activations");
  if (!is_integer(weights)) return;
  const Quantization& q = io.input(kWeights).quantization;
  io.supported_if(!q.empty(), "the weights have no scale");
  io.supported_if(!q.is_per_channel() || q.axis == rules.channel_axis,
                  "the weights are quantized along axis ", q.axis, ", not ", rules.channel_axis);
  const auto [min, max] = integer_range(weights);
  for (size_t i = 0; i < q.scale.size(); ++i) {
    io.supported_if(q.scale[i] >= 0 && std::isfinite(q.scale[i]), "a weight scale is ", q.scale[i]);
    io.supported_if(min <= q.zero_point[i] && q.zero_point[i] <= max, "a weight zero point is ",
                    q.zero_point[i]);
  }
}

template <class T>
std::span<const T> in_order(const Evaluation& io, std::span<const T> values,
                            const std::optional<StridedBox>& order) {
  if (!order) return values;
  const std::span<T> ordered = io.scratch<T>(std::ssize(values));
  StridedOffset offset(order->dims, order->strides, order->start);
  for (T& value : ordered) value = values[offset.next()];
  return ordered;
}

}  // namespace

void infer_weighted_sum(Inference& io, const SumRules& rules, Shape output, TypeSet wider) {
  const DType input = io.type(rules.input), declared = io.declared(0).dtype;
  // With nothing declared, the output has the type of input 0, which may be a shape.
  const DType type = rules.input != 0 && declared == io.type(0) ? input : declared;
  io.supported_if(type == input || wider.contains(type), type, " output is not supported with ",
                  input, " input");
  if (is_narrow_integer(input)) needs_per_tensor_quantization(io, io.input(rules.input));
  if (is_narrow_integer(type)) needs_per_tensor_quantization(io, io.declared(0));

  supports_weights(io, rules);
  if (io.has_input(rules.bias)) {
    require(!io.shape(rules.bias).elements().conflicts_with(output.back()), "the bias has shape ",
            io.shape(rules.bias), ", but there are ", output.back(), " output channels");
    io.supports_types(rules.bias, bias_types(input));
  }
  io.set_output(0, type, std::move(output));
}

double sum_to_output_scale(const TensorType& input, const TensorType& weights,
                           const TensorType& output, int64_t channel) {
  const float x = input.quantization.affine().scale, w = weights.quantization.affine(channel).scale;
  // TFLite's per-tensor kernels round the product to float32 first.
  const bool rounds = input.dtype == DType::kUInt8 && !weights.quantization.is_per_channel();
  return (rounds ? double{x * w} : double{x} * w) / output.quantization.affine().scale;
}

Rescaling convolution_rescaling(const Evaluation& io, const SumRules& rules, DType bias_type) {
  if (io.has_input(rules.bias)) bias_type = io.input(rules.bias).dtype();
  const bool is_wide = io.input(rules.input).dtype() == DType::kInt16 && bias_type != DType::kInt32;
  return is_wide ? Rescaling::kWideFixedPoint : Rescaling::kFixedPoint;
}

WeightedSum::WeightedSum(const Evaluation& io, const SumRules& rules)
    : rules_(rules),
      input_type_(io.input(rules.input).type()),
      weights_type_(io.input(kWeights).type()),
      output_(io.output()),
      in_floats_(is_float(input_type_.dtype) && !are_hybrid_weights(weights_type_)) {
  const TensorView input = io.input(rules.input), weights = io.input(kWeights);
  if (io.has_input(rules.bias)) bias_ = io.input(rules.bias);
  if (io.state().rounds_once) rules_.rescaling = Rescaling::kReal;
  if (in_floats_) {
    real_input_ = in_order(io, input.as<float>(), rules.input_order).data();
    real_weights_ = in_order(io, real_values(io, weights), rules.weights_order).data();
    return;
  }
  const bool is_hybrid = is_float(input.dtype());
  weights_ = in_order(io, centred_values(io, weights, is_hybrid || rules.has_signed_bytes),
                      rules.weights_order)
                 .data();
  if (is_hybrid) {
    quantize_rows(io, in_order(io, input.as<float>(), rules.input_order));
  } else {
    input_ = in_order(io, centred_values(io, input, false), rules.input_order).data();
    range_ = clamp_range(rules.activation, output_.type());
  }
}

void WeightedSum::quantize_rows(const Evaluation& io, std::span<const float> input) {
  const int64_t length = rules_.row_length = std::max<int64_t>(rules_.row_length, 1);
  const int64_t rows = std::ssize(input) / length;
  const std::span<int32_t> centred = io.scratch<int32_t>(std::ssize(input));
  row_scales_ = io.scratch<float>(std::max<int64_t>(rows, 1));
  for (int64_t row = 0; row < rows; ++row) {
    row_scales_[row] = quantize_row(input.subspan(row * length, length), rules_.row_scheme,
                                    centred.subspan(row * length, length));
  }
  input_ = centred.data();
}

double WeightedSum::sum_scale(int64_t channel) const {
  return double{input_type_.quantization.affine().scale} *
         weights_type_.quantization.affine(channel).scale;
}

int64_t WeightedSum::rescaled(int64_t sum, int64_t channel) const {
  if (output_.dtype() == DType::kInt32) return sum;
  if (rules_.rescaling == Rescaling::kReal) {
    const double scale = sum_scale(channel) / output_.affine().scale;
    return int64_t{round_to_int32(static_cast<double>(sum) * scale)} + output_.affine().zero_point;
  }
  const Multiplier scale(sum_to_output_scale(input_type_, weights_type_, output_.type(), channel));
  const bool is_wide = rules_.rescaling == Rescaling::kWideFixedPoint;
  return int64_t{is_wide ? scale.apply_wide(sum) : scale(saturate<int32_t>(sum))} +
         output_.affine().zero_point;
}

void WeightedSum::finish(int64_t channel) {
  if (output_.dtype() == DType::kFloat32) {
    if (!in_floats_) {
      real_sum_ = static_cast<float>(sum_) * (row_scales_[last_input_ / rules_.row_length] *
                                              weights_type_.quantization.affine(channel).scale);
    }
    const float bias = bias_ ? static_cast<float>(number_at(*bias_, channel)) : 0;
    output_.as<float>()[next_output_++] = activate(rules_.activation, real_sum_ + bias);
  } else {
    constexpr int64_t kLimit = int64_t{1} << 60;
    const int64_t bias = bias_ ? std::clamp(integer_at(*bias_, channel), -kLimit, kLimit) : 0;
    if (is_clamp(rules_.activation)) {
      set_number(output_, next_output_++,
                 std::clamp(rescaled(sum_ + bias, channel), range_.min, range_.max));
    } else {
      const double real = static_cast<double>(sum_ + bias) * sum_scale(channel);
      set_real(output_, next_output_++, activate(rules_.activation, static_cast<float>(real)));
    }
  }
  real_sum_ = 0;
  sum_ = 0;
}

}  // namespace oned
