#include "core/quantize/constants.h"

#include <algorithm>
#include <cmath>

#include "core/ops/strided_offset.h"
#include "core/ops/weighted_sum.h"
#include "core/quantize/operator_rules.h"

namespace oned {
namespace {

/// Half of int32, which leaves the other half to the sum of products.
constexpr double kMaxBiasSteps = 0x1p30;

/// A constant's elements in groups that share a scale: one per index of an axis, or one in all.
class Groups {
 public:
  Groups(const Value& constant, std::optional<int> axis)
      : elements_(constant.data->as<float>()),
        axis_(axis.value_or(0)),
        split_(axis ? split_at(constant.shape().dims(), *axis)
                    : AxisSplit{1, 1, std::ssize(elements_)}) {}

  int axis() const { return axis_; }

  /// Calls `visit(index, element, group)`, in order.
  template <class Visit>
  void for_each(const Visit& visit) const {
    int64_t index = 0;
    for (int64_t row = 0; row < split_.outer; ++row) {
      for (int64_t group = 0; group < split_.length; ++group) {
        for (int64_t i = 0; i < split_.inner; ++i, ++index) visit(index, elements_[index], group);
      }
    }
  }

  /// Each includes zero.
  std::vector<FloatRange> ranges() const {
    std::vector<FloatRange> all(split_.length);
    for_each([&](int64_t, float x, int64_t group) {
      all[group] = {std::min(all[group].min, x), std::max(all[group].max, x)};
    });
    return all;
  }

 private:
  std::span<const float> elements_;
  int axis_;
  AxisSplit split_;
};

Groups weight_groups(const Node& layer, Granularity granularity) {
  return {*layer.input(WeightedInputs::kWeights),
          granularity == Granularity::kChannel ? find_rule(layer)->channel_axis : std::nullopt};
}

std::vector<Grid> weight_grids(const Groups& groups, const Scheme& scheme) {
  std::vector<Grid> grids;
  for (const FloatRange range : groups.ranges()) grids.push_back(scheme.weight_grid(range));
  return grids;
}

void store_integers(Value& constant, const Groups& groups, std::span<const Grid> grids,
                    DType dtype) {
  TensorType type{dtype, constant.shape(), {.axis = groups.axis()}};
  for (const Grid& grid : grids) {
    type.quantization.scale.push_back(grid.affine().scale);
    type.quantization.zero_point.push_back(grid.affine().zero_point);
  }
  Buffer buffer(type.bytes());
  visit_integer(dtype, [&]<class T>(T) {
    const std::span<T> integers = buffer.as<T>();
    groups.for_each([&](int64_t index, float x, int64_t group) {
      integers[index] = static_cast<T>(grids[group].quantize(x));
    });
  });
  constant.type = std::move(type);
  constant.data = std::move(buffer).freeze();
}

}  // namespace

void unshare_float_constants(Graph& graph) {
  for (Value* value : graph.value_list()) {
    if (!value->is_constant() || value->dtype() != DType::kFloat32) continue;
    std::vector<Use> uses(value->uses().begin(), value->uses().end());
    const bool is_port = value->is_graph_output();  // Then the original stays the output.
    for (size_t i = is_port ? 0 : 1; i < uses.size(); ++i) {
      if (uses[i].node == nullptr) continue;
      graph.set_use(uses[i],
                    graph.add_value({graph.fresh_name(value->name), value->type, value->data}));
    }
  }
}

FloatRange range_of_constant(const Value& constant) {
  return Groups(constant, std::nullopt).ranges().front();
}

void quantize_constant(Value& constant, const Grid& grid, DType dtype) {
  store_integers(constant, Groups(constant, std::nullopt), std::span(&grid, 1), dtype);
}

void round_weights(const Node& layer, const Scheme& scheme, Granularity granularity) {
  Value& weights = *layer.input(WeightedInputs::kWeights);
  const Groups groups = weight_groups(layer, granularity);
  const std::vector<Grid> grids = weight_grids(groups, scheme);
  Buffer rounded(weights.type.bytes());
  groups.for_each([&](int64_t index, float x, int64_t group) {
    rounded.as<float>()[index] = dequantize(grids[group].quantize(x), grids[group].affine());
  });
  weights.data = std::move(rounded).freeze();
}

void quantize_layer(const Node& layer, const Scheme& scheme, Granularity granularity,
                    Reporter& reporter) {
  const Groups groups = weight_groups(layer, granularity);
  std::vector<Grid> grids = weight_grids(groups, scheme);
  if (Value* bias = layer.input(WeightedInputs::kBias)) {
    const float input_scale = layer.input(WeightedInputs::kInput)->type.quantization.affine().scale;
    bias->type.shape = {bias->type.elements()};
    const Groups biases(*bias,
                        granularity == Granularity::kChannel ? std::optional(0) : std::nullopt);
    const std::vector<FloatRange> weight_ranges = groups.ranges(), bias_ranges = biases.ranges();
    std::vector<Grid> bias_grids;
    int64_t widened = 0;
    for (size_t i = 0; i < grids.size(); ++i) {
      const double largest = std::max(-bias_ranges[i].min, bias_ranges[i].max);
      const double needed_scale = largest / kMaxBiasSteps / input_scale;
      if (needed_scale > grids[i].affine().scale) {
        grids[i] = scheme.weight_grid(weight_ranges[i], needed_scale);
        ++widened;
      }
      const float scale = input_scale * grids[i].affine().scale;
      require(std::isfinite(scale), layer, " has values too large to quantize");
      bias_grids.push_back(Grid::of({scale, 0}, DType::kInt32));
    }
    store_integers(*bias, biases, bias_grids, DType::kInt32);
    if (widened > 0) {
      // A dead channel is common and loses nothing, but a whole layer's weights may.
      reporter.log(granularity == Granularity::kLayer ? Severity::kWarning : Severity::kDetail,
                   concat(layer, ": widened ", widened, " of ", grids.size(),
                          " weight scales, so that the bias fits int32"));
    }
  }
  store_integers(*layer.input(WeightedInputs::kWeights), groups, grids, scheme.dtype);
}

}  // namespace oned
