#include "core/quantize/constants.h"

#include "core/ops/elements.h"
#include "core/ops/strided_offset.h"
#include "core/quantize/extremes.h"
#include "core/quantize/operator_rules.h"

namespace oned {
namespace {

/// Calls `visit(first index, elements, group)` for each run of a constant that shares a scale.
template <class Visit>
void for_each_run(const Value& constant, std::optional<int> axis, const Visit& visit) {
  const std::span<const float> elements = constant.data->as<float>();
  const AxisSplit split =
      axis ? split_at(constant.shape().dims(), *axis) : AxisSplit{1, 1, std::ssize(elements)};
  for (int64_t run = 0; run < split.outer * split.length; ++run) {
    visit(run * split.inner, elements.subspan(run * split.inner, split.inner), run % split.length);
  }
}

/// Half of what the kernels' sums hold, which leaves the other half to the products.
double max_bias_steps(DType bias) { return bias == DType::kInt32 ? 0x1p30 : 0x1p46; }

}  // namespace

std::vector<FloatRange> ranges_of(const Value& constant, std::optional<int> axis) {
  std::vector<FloatRange> ranges(axis ? constant.shape()[*axis].value() : 1);
  for_each_run(constant, axis, [&](int64_t, std::span<const float> run, int64_t group) {
    ranges[group] = hull(ranges[group], extremes(run));
  });
  return ranges;
}

std::optional<int> weight_axis(const Node& layer, Granularity granularity) {
  if (granularity == Granularity::kLayer) return std::nullopt;
  return layer_operands(layer).value().channel_axis;
}

std::vector<Grid> weight_grids(std::span<const FloatRange> ranges, const Scheme& scheme) {
  std::vector<Grid> grids;
  grids.reserve(ranges.size());
  for (const FloatRange range : ranges) grids.push_back(scheme.weight_grid(range));
  return grids;
}

void quantize_constant(Value& constant, std::span<const Grid> grids, DType dtype,
                       std::optional<int> axis) {
  TensorType type{dtype, constant.shape(), {.axis = axis.value_or(0)}};
  for (const Grid& grid : grids) {
    type.quantization.scale.push_back(grid.affine().scale);
    type.quantization.zero_point.push_back(grid.affine().zero_point);
  }
  Buffer buffer(type.bytes());
  const MutableTensorView integers(type, buffer.as<std::byte>());
  if (dtype == DType::kInt4) std::ranges::fill(integers.span(), std::byte{0});
  for_each_run(constant, axis, [&](int64_t index, std::span<const float> run, int64_t group) {
    const Grid grid = grids[group];
    if (dtype == DType::kInt4) {
      for (const float x : run) set_integer(integers, index++, grid.quantize(x));
      return;
    }
    visit_type<int8_t, uint8_t, int16_t, int32_t, int64_t>(dtype, [&]<class T>(T) {
      T* next = integers.as<T>().data() + index;
      for (const float x : run) *next++ = static_cast<T>(grid.quantize(x));
    });
  });
  constant.type = std::move(type);
  constant.data = std::move(buffer).freeze();
}

void quantize_per_value(Value& constant, DType dtype) {
  std::vector<Grid> grids;
  for (const float x : constant.data->as<float>()) {
    grids.push_back(Grid::of({std::abs(x), dtype == DType::kUInt8 && x < 0 ? 1 : 0}, dtype));
  }
  quantize_constant(constant, grids, dtype, constant.shape().rank() - 1);
}

void round_weights(const Node& layer, Precision precision) {
  Value& weights = *layer.input(LayerOperands::kWeights);
  const std::optional<int> axis = weight_axis(layer, precision.granularity);
  const std::vector<Grid> grids = weight_grids(ranges_of(weights, axis), *precision.scheme);
  Buffer rounded(weights.type.bytes());
  for_each_run(weights, axis, [&](int64_t index, std::span<const float> run, int64_t group) {
    for (const float x : run) rounded.as<float>()[index++] = grids[group].nearest(x);
  });
  weights.data = std::move(rounded).freeze();
}

void quantize_layer(const Node& layer, Precision precision, std::span<const FloatRange> ranges,
                    Reporter& reporter) {
  const Scheme& scheme = *precision.scheme;
  const LayerOperands operands = layer_operands(layer).value();
  const std::optional<int> axis = weight_axis(layer, precision.granularity);
  std::vector<Grid> grids = weight_grids(ranges, scheme);
  if (Value* bias = layer.input(operands.bias)) {
    const DType bias_type = scheme.activations == DType::kInt16 ? DType::kInt64 : DType::kInt32;
    const float input_scale = layer.input(operands.input)->type.quantization.affine().scale;
    bias->type.shape = {bias->type.elements()};
    const std::optional<int> bias_axis = axis ? std::optional(0) : std::nullopt;
    const std::vector<FloatRange> bias_ranges = ranges_of(*bias, bias_axis);
    std::vector<Grid> bias_grids;
    int64_t widened = 0;
    for (size_t i = 0; i < grids.size(); ++i) {
      const double largest = std::max(-bias_ranges[i].min, bias_ranges[i].max);
      const double needed_scale = largest / max_bias_steps(bias_type) / input_scale;
      if (needed_scale > grids[i].affine().scale) {
        grids[i] = scheme.weight_grid(ranges[i], needed_scale);
        ++widened;
      }
      const float scale = input_scale * grids[i].affine().scale;
      require(std::isfinite(scale), layer, " has values too large to quantize");
      bias_grids.push_back(Grid::of({scale, 0}, bias_type));
    }
    quantize_constant(*bias, bias_grids, bias_type, bias_axis);
    if (widened > 0) {
      // A dead channel is common and loses nothing, but a whole layer's weights may.
      reporter.log(axis ? Severity::kDetail : Severity::kWarning,
                   concat(layer, ": widened ", widened, " of ", grids.size(),
                          " weight scales, so that the bias fits ", bias_type));
    }
  }
  quantize_constant(*layer.input(LayerOperands::kWeights), grids, scheme.weights, axis);
}

}  // namespace oned
