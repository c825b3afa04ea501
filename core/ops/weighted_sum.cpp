#include "core/ops/weighted_sum.h"

namespace oned {
namespace {

void supports_weights(Inference& io, int channel_axis) {
  const DType input = io.type(0), weights = io.type(1);
  io.supported_if(weights == input || (input == DType::kInt16 && weights == DType::kInt8), weights,
                  " weights are not supported with ", input, " activations");
  if (!is_narrow_integer(input) || !is_integer(weights)) return;
  const Quantization& q = io.input(1).quantization;
  io.supported_if(!q.empty(), "the weights have no scale");
  io.supported_if(!q.is_per_channel() || q.axis == channel_axis,
                  "the weights are quantized along axis ", q.axis, ", not ", channel_axis);
  const auto [min, max] = integer_range(weights);
  for (size_t i = 0; i < q.scale.size(); ++i) {
    io.supported_if(q.scale[i] >= 0 && std::isfinite(q.scale[i]), "a weight scale is ", q.scale[i]);
    io.supported_if(min <= q.zero_point[i] && q.zero_point[i] <= max, "a weight zero point is ",
                    q.zero_point[i]);
  }
}

}  // namespace

void infer_weighted_sum(Inference& io, Activation activation, int channel_axis, Shape output) {
  supports_float_or_quantized(io, 0);
  supports_activation(io, activation);
  supports_weights(io, channel_axis);
  if (io.has_input(2)) {
    require(!io.shape(2).elements().conflicts_with(output.back()), "the bias has shape ",
            io.shape(2), ", but there are ", output.back(), " output channels");
    if (io.type(0) == DType::kInt16) {
      io.supports_types(2, {DType::kInt32, DType::kInt64});
    } else {
      io.supports_types(2, {is_narrow_integer(io.type(0)) ? DType::kInt32 : DType::kFloat32});
    }
  }
  const DType type = io.declared(0).dtype;
  io.supported_if(type == io.type(0), type, " output is not supported with ", io.type(0), " input");
  io.set_output(0, type, std::move(output));
}

double sum_to_output_scale(const TensorType& input, const TensorType& weights,
                           const TensorType& output, int64_t channel) {
  const float x = input.quantization.affine().scale, w = weights.quantization.affine(channel).scale;
  // TFLite's per-tensor kernels round the product to float32 first.
  const bool rounds = input.dtype == DType::kUInt8 && !weights.quantization.is_per_channel();
  return (rounds ? double{x * w} : double{x} * w) / output.quantization.affine().scale;
}

}  // namespace oned
