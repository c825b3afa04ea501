#include "core/ops/transposed_convolution.h"

#include "core/ops/operands.h"
#include "core/ops/weighted_sum.h"

namespace oned {

Window TransposeConv::window(const Dims& input, const Dims& weights, const Dims& result) const {
  return {WindowAxis::transposed(padding, input[1], result[1], weights[1], stride_h),
          WindowAxis::transposed(padding, input[2], result[2], weights[2], stride_w)};
}

static void infer_transposed(const TransposeConv& op, Inference& io, const SumRules& rules,
                             const Dim& height, const Dim& width) {
  const Shape &x = io.shape(rules.input, 4), &w = io.shape(1, 4);
  require(!w[3].conflicts_with(x[3]), "weights ", w, " do not fit an input of ", x[3], " channels");
  op.window({1, 1, 1}, {1, w[1].value_or(1), w[2].value_or(1)}, {1, 1, 1});  // Checks the rest.
  infer_weighted_sum(io, rules, {x[0], height, width, w[0]});
}

static void convolve_transposed(const TransposeConv& op, const Evaluation& io, SumRules rules) {
  const Dims in = io.input(rules.input).dims(), w = io.input(1).dims(), out = io.output().dims();
  const auto [rows, columns] = op.window(in, w, out);
  rules.rescaling = convolution_rescaling(io, rules, op.quantized_bias_type);
  rules.row_scheme = RowScheme::kAsymmetric;
  rules.row_length = in.from(1).product();
  WeightedSum sum(io, rules);
  for (int64_t pixel = 0; pixel < out[0] * out[1] * out[2]; ++pixel) {
    const int64_t image = pixel / (out[1] * out[2]);
    for (int64_t channel = 0; channel < out[3]; ++channel) {
      rows.for_each_covering(pixel / out[2] % out[1], [&](int64_t y, int64_t ky) {
        columns.for_each_covering(pixel % out[2], [&](int64_t x, int64_t kx) {
          sum.add(((image * in[1] + y) * in[2] + x) * in[3],
                  ((channel * w[1] + ky) * w[2] + kx) * in[3], in[3]);
        });
      });
      sum.finish(channel);
    }
  }
}

static SumRules rules_of(const TransposeConv& op) {
  return {op.activation, TransposeConv::kChannelAxis, TransposeConv::kInput, TransposeConv::kBias};
}

static void infer(const TransposeConv& op, Inference& io) {
  require_integers(io, TransposeConv::kShape, {4});
  const Shape listed = unify(listed_shape(io, TransposeConv::kShape), Shape::unknown(4));
  // The batch follows the input, so that a model with a constant shape takes any number of images.
  require(!listed[3].conflicts_with(io.shape(TransposeConv::kWeights, 4)[0]), "weights ",
          io.shape(TransposeConv::kWeights), " do not give shape ", listed);
  infer_transposed(op, io, rules_of(op), listed[1], listed[2]);
}

static void eval(const TransposeConv& op, Evaluation& io) {
  convolve_transposed(op, io, rules_of(op));
}

constinit const OpDef TransposeConv::def =
    define<TransposeConv, infer, eval>({.name = "TRANSPOSE_CONV",
                                        .options = "TransposeConvOptions",
                                        .inputs = {3, 4},
                                        .types = kFloatOrQuantized,
                                        .typed_input = kInput});

TransposeConv Convolution2DTransposeBias::as_builtin() const {
  return {padding_in_c_struct(padding), stride_w, stride_h};
}

/// Several sizes convolve to the same one. MediaPipe's kernel picks one, and XNNPACK the file's.
static Dim result_size(Padding padding, const Dim& input, const Dim& taps, int64_t stride,
                       const Dim& declared) {
  require(stride >= 1, "a stride cannot be ", stride);
  if (!input.is_known() || !taps.is_known()) return Dim::unknown();
  if (input.is(0)) return 0;
  const int64_t last = input.value() - 1;
  if (padding == Padding::kValid) return last * stride + taps.value();
  if (declared.is_known() && input.is(divide_up(declared.value(), stride))) return declared;
  return last * stride + std::min(taps.value(), last % stride + 1);
}

static void infer(const Convolution2DTransposeBias& custom, Inference& io) {
  const TransposeConv op = custom.as_builtin();
  const Shape &x = io.shape(0, 4), &w = io.shape(1, 4);
  const Shape declared =
      io.declared(0).shape.rank() == 4 ? io.declared(0).shape : Shape::unknown(4);
  infer_transposed(op, io, {}, result_size(op.padding, x[1], w[1], op.stride_h, declared[1]),
                   result_size(op.padding, x[2], w[2], op.stride_w, declared[2]));
}

static void eval(const Convolution2DTransposeBias& op, Evaluation& io) {
  convolve_transposed(op.as_builtin(), io, {});
}

constinit const OpDef Convolution2DTransposeBias::def =
    define<Convolution2DTransposeBias, infer, eval>({.name = "Convolution2DTransposeBias",
                                                     .inputs = 3,
                                                     .types = kFloat32Only,
                                                     .custom = Custom::kWords});

}  // namespace oned
