#include "core/quantize/quantizer.h"

#include "core/ir/verifier.h"
#include "core/ops/weighted_sum.h"
#include "core/quantize/activations.h"
#include "core/quantize/constants.h"
#include "core/quantize/operator_rules.h"
#include "core/quantize/ports.h"
#include "core/rewrite/folding.h"
#include "core/runtime/program.h"

namespace oned {
namespace {

/// A copy whose constants are plain float32, unshared, and whose tensors have no parameters.
Model prepared(const Model& model) {
  Model copy = model.clone();
  Graph& graph = copy.main();
  fold_all(graph);
  require_quantizable(graph);
  require(copy.graphs.size() == 1, "only a model of one subgraph can be quantized; this one has ",
          copy.graphs.size());
  for (Value* value : graph.value_list()) value->type.quantization = {};
  unshare_float_constants(graph);
  return copy;
}

/// ONE records the ranges that the rounded weights give.
Model to_calibrate(const Model& model, const Scheme& scheme, Granularity granularity) {
  Model copy = model.clone();
  if (scheme.convention != Convention::kOne) return copy;
  for (const Node* node : float_nodes(copy.main())) {
    if (find_rule(*node)->channel_axis) round_weights(*node, scheme, granularity);
  }
  return copy;
}

void report_ranges(const Graph& graph, std::span<Value* const> activations,
                   std::span<const FloatRange> ranges, Reporter& reporter) {
  for (size_t i = 0; i < activations.size(); ++i) {
    const Value* value = activations[i];
    const auto [min, max] = ranges[i];
    const auto input = std::ranges::find(graph.inputs(), value);
    if (input != graph.inputs().end()) {
      reporter.info(concat("input ", input - graph.inputs().begin(), " '", value->name,
                           "' ranges from ", min, " to ", max));
    } else {
      reporter.detail(concat("'", value->name, "' ranges from ", min, " to ", max));
    }
    if (min == max)
      reporter.warn(concat("'", value->name, "' was always ", min, " in calibration"));
  }
}

bool is_weights_or_bias(const Value& constant) {
  const Use use = constant.uses().front();
  return use.node && find_rule(*use.node)->channel_axis && use.index != WeightedInputs::kInput;
}

/// Quantizes all other float constants, each over its own range unless it has `parameters`.
void quantize_operands(Graph& graph, const Parameters& parameters, const Scheme& scheme) {
  for (Value* value : graph.value_list()) {
    if (!value->is_constant() || value->dtype() != DType::kFloat32) continue;
    if (value->uses().empty() || is_weights_or_bias(*value)) continue;
    const Grid grid = parameters.contains(value)
                          ? Grid::of(parameters.at(value), scheme.dtype)
                          : scheme.activation_grid(range_of_constant(*value));
    quantize_constant(*value, grid, scheme.dtype);
  }
}

}  // namespace

Model quantize_model(const Model& model, const Samples& samples, const QuantizeOptions& options,
                     const Backends& backends, Reporter& reporter) {
  const Scheme& scheme = scheme_for(options.dtype);
  Model result = prepared(model);
  Graph& graph = result.main();
  const std::vector<DType> input_types =
      port_types(graph.inputs(), options.input_types, scheme.dtype, "--input_type");
  const std::vector<DType> output_types =
      port_types(graph.outputs(), options.output_types, scheme.dtype, "--output_type");

  const std::vector<Value*> activations = float_activations(graph);
  const std::vector<FloatRange> ranges =
      calibrate(to_calibrate(result, scheme, options.granularity), samples, options.calibration,
                backends, reporter);
  report_ranges(graph, activations, ranges, reporter);

  const std::vector<Node*> nodes = float_nodes(graph);
  Parameters parameters;
  for (size_t i = 0; i < activations.size(); ++i) {
    parameters[activations[i]] = scheme.activation_grid(ranges[i]).affine();
  }
  propagate(parameters, nodes, scheme, options.tf_style_max_pool);
  for (size_t i = 0; i < activations.size(); ++i) {
    TensorType& type = activations[i]->type;
    type.dtype = scheme.dtype;
    type.quantization = Quantization::per_tensor(parameters.at(activations[i]));
    if (!options.save_min_max) continue;
    type.quantization.min = {ranges[i].min};
    type.quantization.max = {ranges[i].max};
  }

  quantize_operands(graph, parameters, scheme);
  for (const Node* node : nodes) {
    if (find_rule(*node)->channel_axis)
      quantize_layer(*node, scheme, options.granularity, reporter);
  }
  requantize_imposed_inputs(graph, nodes, scheme);
  convert_ports(graph, input_types, output_types);

  with_context("the quantized model is invalid", [&] {
    verify(result);
    require_runnable(graph);
  });
  return result;
}

}  // namespace oned
