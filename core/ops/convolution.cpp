#include "core/ops/convolution.h"

namespace oned {

Window Convolution::window(const Dims& input, const Dims& weights) const {
  return {WindowAxis::of(padding, input[1], weights[1], stride_h, dilation_h),
          WindowAxis::of(padding, input[2], weights[2], stride_w, dilation_w)};
}

static void infer_convolution(const Convolution& op, Inference& io, int channel_axis) {
  const Shape &x = io.shape(0, 4), &w = io.shape(1, 4);
  infer_weighted_sum(
      io, {op.activation, channel_axis},
      {x[0], window_output(op.padding, x[1], w[1], op.stride_h, op.dilation_h),
       window_output(op.padding, x[2], w[2], op.stride_w, op.dilation_w), w[channel_axis]});
}

static WeightedSum sum_for(const Convolution& op, const Evaluation& io, RowScheme scheme,
                           DType bias_type) {
  SumRules rules{.activation = op.activation,
                 .row_scheme = scheme,
                 .row_length = io.input(0).dims().from(1).product()};
  rules.rescaling = convolution_rescaling(io, rules, bias_type);
  return {io, rules};
}

RowScheme Conv2D::row_scheme(const TensorType& input, const TensorType& weights) {
  const std::vector<float>& scales = weights.quantization.scale;
  const bool has_one_scale =
      std::ranges::adjacent_find(scales, std::not_equal_to()) == scales.end();
  const bool is_grouped = input.shape[3].conflicts_with(weights.shape[3]);
  return has_one_scale && !is_grouped ? RowScheme::kSymmetric : RowScheme::kAsymmetric;
}

static bool may_divide(const Dim& divisor, const Dim& number) {
  return !divisor.is(0) && !number.is(0) &&
         (!divisor.is_known() || !number.is_known() || number.value() % divisor.value() == 0);
}

static void infer(const Conv2D& op, Inference& io) {
  const Shape &x = io.shape(0, 4), &w = io.shape(1, 4);
  bool fits = may_divide(w[3], x[3]);
  if (fits && x[3].is_known() && w[3].is_known()) {
    fits = may_divide(x[3].value() / w[3].value(), w[0]);
  }
  require(fits, "weights ", w, " do not fit an input of ", x[3], " channels");
  infer_convolution(op, io, Conv2D::kChannelAxis);
}

static void eval(const Conv2D& op, Evaluation& io) {
  const Dims in = io.input(0).dims(), w = io.input(1).dims();
  const Window window = op.window(in, w);
  const int64_t depth = w[3], outputs_per_group = w[0] / (in[3] / depth);
  const RowScheme scheme = Conv2D::row_scheme(io.input(0).type(), io.input(1).type());
  WeightedSum sum = sum_for(op, io, scheme, op.quantized_bias_type);
  window.for_each_output(in[0], [&](int64_t image, int64_t y, int64_t x) {
    for (int64_t channel = 0; channel < w[0]; ++channel) {
      const int64_t first = image * in[1] * in[2] * in[3] + channel / outputs_per_group * depth;
      window.for_each_tap(y, x, [&](int64_t tap, int64_t pixel) {
        sum.add(first + pixel * in[3], (channel * w[1] * w[2] + tap) * depth, depth);
      });
      sum.finish(channel);
    }
  });
}

constinit const OpDef Conv2D::def = define<Conv2D, infer, eval>(
    {.name = "CONV_2D", .options = "Conv2DOptions", .inputs = {2, 3}, .types = kFloatOrQuantized});

static void infer(const DepthwiseConv2D& op, Inference& io) {
  const Shape &x = io.shape(0, 4), &w = io.shape(1, 4);
  require(!w[0].conflicts_with(1) && may_divide(x[3], w[3]), "weights ", w,
          " do not fit an input of ", x[3], " channels");
  infer_convolution(op, io, DepthwiseConv2D::kChannelAxis);
}

static void eval(const DepthwiseConv2D& op, Evaluation& io) {
  const Dims in = io.input(0).dims(), w = io.input(1).dims();
  const Window window = op.window(in, w);
  const int64_t multiplier = w[3] / in[3];
  WeightedSum sum = sum_for(op, io, RowScheme::kAsymmetric, DType::kInt64);
  window.for_each_output(in[0], [&](int64_t image, int64_t y, int64_t x) {
    for (int64_t channel = 0; channel < w[3]; ++channel) {
      const int64_t first = image * in[1] * in[2] * in[3] + channel / multiplier;
      window.for_each_tap(y, x, [&](int64_t tap, int64_t pixel) {
        sum.add(first + pixel * in[3], tap * w[3] + channel, 1);
      });
      sum.finish(channel);
    }
  });
}

constinit const OpDef DepthwiseConv2D::def =
    define<DepthwiseConv2D, infer, eval>({.name = "DEPTHWISE_CONV_2D",
                                          .options = "DepthwiseConv2DOptions",
                                          .inputs = {2, 3},
                                          .types = kFloatOrQuantized});

}  // namespace oned
