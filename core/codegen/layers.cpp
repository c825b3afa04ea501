// Convolutions and matrix products.

#include <utility>

#include "core/codegen/expressions.h"
#include "core/codegen/lowerings.h"
#include "core/ops/batch_matmul.h"
#include "core/ops/convolution.h"
#include "core/ops/fully_connected.h"
#include "core/ops/strided_offset.h"
#include "core/ops/transposed_convolution.h"

namespace oned::codegen {
namespace {

constexpr int kWeights = WeightedInputs::kWeights;

/// What kernels/layers.c calls an nn_layer.
struct Layer {
  SumRules rules;
  int64_t images;
  int64_t channels;
  Window window;
  Dims spread = {1, 1};
  int64_t outputs;
  int64_t group;
  int64_t depth;
  bool is_depthwise = false;
  /// Where the model's weights lie, by output, tap and depth.
  Dims weight_strides;
  int64_t first_weight = 0;

  int64_t taps() const { return window.rows.taps * window.columns.taps; }

  std::string fields() const {
    return concat("{{", images, ", ", channels, ", ", axis_fields(window.rows, spread[0]), ", ",
                  axis_fields(window.columns, spread[1]), "}, ",
                  join(Dims{outputs, group, depth, is_depthwise ? 1 : 0}), '}');
  }

  /// `weight(index, output)` in the kernels' order, then what their last lanes read past it.
  template <class T, class Weight>
  std::vector<T> packed(const Weight& weight) const {
    constexpr int64_t kLanes = 16, kLeastLanes = 8;
    std::vector<T> values;
    int64_t width = 0;
    for (int64_t first = 0; first < outputs; first += width) {
      width = std::min(kLanes, group - first % group);
      const Dims strides = {weight_strides[1], weight_strides[2], weight_strides[0]};
      StridedOffset index({taps(), depth, width}, strides, first_weight + first * strides[2]);
      for (int64_t i = 0; i < taps() * depth * width; ++i) {
        values.push_back(weight(index.next(), first + i % width));
      }
    }
    values.resize(values.size() + round_up(width, kLeastLanes) - width);
    return values;
  }
};

std::string float_bias(StepWriter& w, const Layer& layer) {
  const bool has_bias = w.node().input(layer.rules.bias) != nullptr;
  return w.table(has_bias ? reals_of(w.constant(layer.rules.bias))
                          : std::vector<float>(layer.outputs));
}

std::string integer_bias(StepWriter& w, const Layer& layer) {
  if (w.node().input(layer.rules.bias) == nullptr) {
    return w.table(std::vector<int32_t>(layer.outputs));
  }
  w.constant(layer.rules.bias);
  return w.input(layer.rules.bias);
}

/// The initializer of an nn_byte_weights. uint8 weights become int8, and so do their zero points.
std::string byte_weights(StepWriter& w, const Layer& layer, bool is_hybrid) {
  const TensorView weights = w.constant(kWeights);
  const int shift = weights.dtype() == DType::kUInt8 && !is_hybrid ? 128 : 0;
  std::vector<int8_t> zeros(layer.outputs);
  for (int64_t i = 0; i < layer.outputs; ++i) zeros[i] = weights.affine(i).zero_point - shift;
  std::vector<int64_t> magnitudes(layer.outputs);
  const std::vector<int8_t> values = layer.packed<int8_t>([&](int64_t index, int64_t output) {
    const auto value = static_cast<int8_t>(integer_at(weights, index) - shift);
    magnitudes[output] += std::abs(value) + std::abs(zeros[output]);
    return value;
  });
  constexpr int64_t kMostSteps = INT32_MAX / 255;
  require(std::max(std::ranges::max(magnitudes), layer.taps() * layer.depth) <= kMostSteps,
          "its sums could overflow 32 bits");
  const bool has_zeros = std::ranges::count(zeros, 0) < layer.outputs;
  const std::string table = w.table(values);
  return concat('{', table, ", ", has_zeros ? w.table(zeros) : "NULL", '}');
}

void write_byte_layer(StepWriter& w, const Layer& layer) {
  const TensorType &input = w.input_type(layer.rules.input), &output = w.output_type();
  const TensorType& weights = w.input_type(kWeights);
  const bool is_real = layer.rules.rescaling == Rescaling::kReal || w.rounds_once();
  std::vector<int32_t> multipliers;
  std::vector<double> factors;
  for (int64_t channel = 0; channel < std::ssize(weights.quantization.scale); ++channel) {
    const Multiplier factor(sum_to_output_scale(input, weights, output, channel));
    multipliers.push_back(static_cast<int32_t>(factor.mantissa()));
    multipliers.push_back(factor.exponent());
    factors.push_back(double{input.quantization.affine().scale} *
                      weights.quantization.scale[channel] / output.quantization.affine().scale);
  }
  const int flip = input.dtype == DType::kInt8 ? 128 : 0;
  const std::string op = w.parameters(
      "nn_byte_layer", {layer.fields(), byte_weights(w, layer, false),
                        concat('{', flip, ", ", flip + input.quantization.affine().zero_point, '}'),
                        integer_bias(w, layer),
                        is_real ? "NULL, " + w.table(factors) : w.table(multipliers) + ", NULL",
                        concat(factors.size() > 1, ", ", output.quantization.affine().zero_point,
                               ", ", bounds(layer.rules.activation, output))});
  w.call("nn_run_byte_layer", {op, w.input(layer.rules.input), w.output(0, kByteTypes)});
}

void write_hybrid_layer(StepWriter& w, const Layer& layer, const std::string& limits) {
  const Quantization& weights = w.input_type(kWeights).quantization;
  const std::string op = w.parameters(
      "nn_hybrid_layer",
      {layer.fields(), byte_weights(w, layer, true), float_bias(w, layer), w.table(weights.scale),
       concat(weights.is_per_channel(), ", ", layer.rules.row_scheme == RowScheme::kSymmetric),
       limits});
  const int64_t image = w.input_type(layer.rules.input).elements() / layer.images;
  w.call("nn_run_hybrid_layer",
         {op, w.input(layer.rules.input), w.scratch(DType::kInt8, image), w.output()});
}

void write_float_layer(StepWriter& w, const Layer& layer, const std::string& limits) {
  const std::vector<float> weights = reals_of(w.constant(kWeights));
  const auto weight = [&](int64_t index, int64_t) { return weights[index]; };
  const std::string op = w.parameters(
      "nn_float_layer",
      {layer.fields(), w.table(layer.packed<float>(weight)), float_bias(w, layer), limits});
  w.call("nn_run_float_layer", {op, w.input(layer.rules.input), w.output()});
}

void write_layer(StepWriter& w, const Layer& layer) {
  const TensorType& input = w.input_type(layer.rules.input);
  require_storable(input, kFloatOrBytes);
  require_storable(w.output_type(), kFloatOrBytes);
  if (input.dtype != DType::kFloat32) return write_byte_layer(w, layer);
  const Activation activation = layer.rules.activation;
  const std::string limits = bounds(is_clamp(activation) ? activation : Activation::kNone, input);
  if (are_hybrid_weights(w.input_type(kWeights))) {
    write_hybrid_layer(w, layer, limits);
  } else {
    write_float_layer(w, layer, limits);
  }
  if (is_clamp(activation)) return;
  w.loop(w.output_type().elements(), [&](const std::string& i) {
    w.assign(element(w.output(), i), activated(activation, element(w.output(), i)));
  });
}

void write_convolution(StepWriter& w) {
  const Conv2D& op = *w.node().as<Conv2D>();
  const Dims x = w.input_type().shape.dims(), weights = w.input_type(kWeights).shape.dims();
  const RowScheme scheme = Conv2D::row_scheme(w.input_type(), w.input_type(kWeights));
  write_layer(w, {.rules = {.activation = op.activation, .row_scheme = scheme},
                  .images = x[0],
                  .channels = x[3],
                  .window = op.window(x, weights),
                  .outputs = weights[0],
                  .group = weights[0] / (x[3] / weights[3]),
                  .depth = weights[3],
                  .weight_strides = {weights.strides()[0], weights[3], 1}});
}

/// With a multiplier, it is a convolution with a group for each input.
void write_depthwise(StepWriter& w) {
  const DepthwiseConv2D& op = *w.node().as<DepthwiseConv2D>();
  const Dims x = w.input_type().shape.dims(), weights = w.input_type(kWeights).shape.dims();
  const int64_t multiplier = weights[3] / x[3];
  write_layer(w, {.rules = {.activation = op.activation, .row_scheme = RowScheme::kAsymmetric},
                  .images = x[0],
                  .channels = x[3],
                  .window = op.window(x, weights),
                  .outputs = weights[3],
                  .group = multiplier == 1 ? weights[3] : multiplier,
                  .depth = 1,
                  .is_depthwise = multiplier == 1,
                  .weight_strides = {1, weights[3], 0}});
}

/// It is a convolution over inputs that are spread out, with the taps in reverse.
void write_transposed(StepWriter& w, const TransposeConv& op, int input, int bias) {
  const Dims x = w.input_type(input).shape.dims(), weights = w.input_type(kWeights).shape.dims();
  const auto [rows, columns] = op.window(x, weights, w.output_type().shape.dims());
  const auto reversed = [](const WindowAxis& axis) {
    return WindowAxis{.input = axis.output,
                      .output = axis.input,
                      .taps = axis.taps,
                      .pad_before = axis.taps - 1 - axis.pad_before};
  };
  write_layer(w, {.rules = {.activation = op.activation,
                            .input = input,
                            .bias = bias,
                            .row_scheme = RowScheme::kAsymmetric},
                  .images = x[0],
                  .channels = x[3],
                  .window = {reversed(rows), reversed(columns)},
                  .spread = {rows.stride, columns.stride},
                  .outputs = weights[0],
                  .group = weights[0],
                  .depth = weights[3],
                  .weight_strides = {weights.strides()[0], -weights[3], 1},
                  .first_weight = weights.strides()[0] - weights[3]});
}

void write_builtin_transposed(StepWriter& w) {
  write_transposed(w, *w.node().as<TransposeConv>(), TransposeConv::kInput, TransposeConv::kBias);
}

void write_custom_transposed(StepWriter& w) {
  write_transposed(w, w.node().as<Convolution2DTransposeBias>()->as_builtin(),
                   WeightedInputs::kInput, WeightedInputs::kBias);
}

/// Each row is an image of one pixel.
void write_fully_connected(StepWriter& w) {
  const FullyConnected& op = *w.node().as<FullyConnected>();
  require(op.weights_format == FullyConnected::kRowMajor, "shuffled weights are not supported");
  const Dims weights = w.input_type(kWeights).shape.dims();
  write_layer(w, {.rules = {.activation = op.activation,
                            .rescaling = Rescaling::kReal,
                            .row_scheme = op.asymmetric_quantize_inputs ? RowScheme::kAsymmetric
                                                                        : RowScheme::kSymmetric},
                  .images = w.input_type().elements() / weights[1],
                  .channels = weights[1],
                  .outputs = weights[0],
                  .group = weights[0],
                  .depth = weights[1],
                  .weight_strides = {weights[1], 0, 1}});
}

/// The output element for the `sum` of a matrix product.
std::string finished_product(const StepWriter& w) {
  const TensorType &a = w.input_type(0), &b = w.input_type(1), &output = w.output_type();
  if (output.dtype == DType::kFloat32) return "sum";
  require(!b.quantization.is_per_channel(), "weights with a scale per channel are not supported");
  if (!w.rounds_once()) {
    const Multiplier factor(sum_to_output_scale(a, b, output, 0));
    return uncentred(multiplied("nn_limit(sum, INT32_MIN, INT32_MAX)", factor), output);
  }
  const double factor = double{a.quantization.affine().scale} * b.quantization.affine().scale /
                        output.quantization.affine().scale;
  return uncentred(concat("nn_round((double)sum * ", literal(factor), ')'), output);
}

void write_matrix_product(StepWriter& w) {
  const auto* custom = w.node().as<BatchMatMulV2>();
  const BatchMatMul op = custom ? custom->as_builtin() : *w.node().as<BatchMatMul>();
  const DType type = w.input_type().dtype;
  const std::string x0 = w.input(0, kFloatOrBytes), x1 = w.input(1, {type}),
                    y = w.output(0, {type});
  const Dims dims = w.output_type().shape.dims(), a = w.input_type(0).shape.dims();
  const int rows = dims.size() - 2, columns = rows + 1;
  Dims left = broadcast_strides(a, dims.size());
  Dims right = broadcast_strides(w.input_type(1).shape.dims(), dims.size());
  if (op.adjoint_lhs) std::swap(left[rows], left[columns]);
  if (op.adjoint_rhs) std::swap(right[rows], right[columns]);
  const Dims depth = {a[a.size() - (op.adjoint_lhs ? 2 : 1)]};
  const StridedBox row = {depth, {std::exchange(left[columns], 0)}};
  const StridedBox column = {depth, {std::exchange(right[rows], 0)}};
  w.walk({whole(dims), {dims, left}, {dims, right}}, [&](const StepWriter::Offsets& at) {
    w.assign(type == DType::kFloat32 ? "float sum" : "int64_t sum", "0");
    w.walk({row, column}, [&](const StepWriter::Offsets& along) {
      const auto factor = [&](const std::string& x, int i) {
        const std::string value = element(x, concat(at[i + 1], " + ", along[i]));
        return type == DType::kFloat32 ? value : centred(value, w.input_type(i));
      };
      w.line(concat("sum += ", factor(x0, 0), " * ", factor(x1, 1), ';'));
    });
    w.assign(element(y, at[0]), finished_product(w));
  });
}

constexpr Lowering kLowerings[] = {
    {"CONV_2D", write_convolution},
    {"DEPTHWISE_CONV_2D", write_depthwise},
    {"TRANSPOSE_CONV", write_builtin_transposed},
    {"Convolution2DTransposeBias", write_custom_transposed},
    {"FULLY_CONNECTED", write_fully_connected},
    {"BATCH_MATMUL", write_matrix_product},
    {"BatchMatMulV2", write_matrix_product},
};

}  // namespace

std::span<const Lowering> layer_lowerings() { return kLowerings; }

}  // namespace oned::codegen
