#include "core/quantize/lowering.h"

#include <map>

#include "core/ops/conversion.h"
#include "core/quantize/activations.h"
#include "core/quantize/constants.h"
#include "core/quantize/stored_weights.h"

namespace oned {
namespace {

bool is_byte(const Scheme& scheme) { return element_size(scheme.activations) == 1; }

/// Turns a copy of one float graph into its quantized form.
class GraphLowering {
 public:
  GraphLowering(const Graph& original, Graph& graph, const Recipe& recipe, Lowered& result)
      : graph_(graph), recipe_(recipe), sources_(result.sources) {
    auto value = original.values().begin();
    for (const Value& twin : graph.values()) sources_[&twin] = &*value++;
    auto node = original.nodes().begin();
    for (Node* twin : graph.node_list()) {
      result.nodes[&*node] = twin;
      steps_.push_back({&*node, twin, recipe.precision_of(&*node)});
      ++node;
    }
  }

  /// The lists are empty for a subgraph.
  void run(std::span<const Scheme* const> inputs, std::span<const Scheme* const> outputs,
           Reporter& reporter) {
    for (size_t i = 0; i < inputs.size(); ++i) set_scheme(graph_.inputs()[i], *inputs[i]);
    for (const Step& step : steps_) connect(step);
    connect_outputs(outputs);
    set_types(choose_parameters());
    for (const Step& step : steps_) quantize_weights(step, reporter);
    requantize_uniform_inputs(graph_, integer_nodes_);
  }

 private:
  struct Step {
    const Node* source;
    Node* node;
    Precision precision;
  };

  const Scheme& scheme_of(const Value* value) const {
    const auto found = schemes_.find(value);
    return found == schemes_.end() ? *Precision::float32().scheme : *found->second;
  }

  void set_scheme(const Value* value, const Scheme& scheme) {
    if (holds_floats(value) && scheme.is_integer()) schemes_[value] = &scheme;
  }

  Value* add_conversion(Value* from, const Scheme& to, std::string name, Node* before) {
    Value* result = graph_.add_value({std::move(name), from->type});
    graph_.add_node(to.is_integer() ? Operator(Quantize{}) : Dequantize{}, std::span(&from, 1),
                    std::span(&result, 1), before);
    sources_[result] = sources_.at(from);
    set_scheme(result, to);
    return result;
  }

  /// Gives the operator inputs of its own type.
  void connect(const Step& step) {
    Node& node = *step.node;
    const Scheme& scheme = *step.precision.scheme;
    const bool ignores_elements =
        node.op.def().kind == OpKind::kReadsShapes && !holds_floats(node.output());
    const std::optional<LayerOperands> layer = layer_operands(node);
    for (int i = 0; i < std::ssize(node.inputs()) && !ignores_elements; ++i) {
      Value* input = node.input(i);
      if (!holds_floats(input)) continue;
      if (input->is_constant()) {
        const bool is_plain =
            layer ? i == layer->input : !has_scale_per_value(node, i, step.precision);
        if (is_plain) set_scheme(input, scheme);
      } else if (scheme_of(input).activations != scheme.activations) {
        Value*& converted = conversions_[{input, scheme.activations}];
        const char* suffix = scheme.is_integer() ? "_Quantize" : "_Dequantize";
        if (!converted) {
          converted = add_conversion(input, scheme, graph_.fresh_name(input->name + suffix), &node);
        }
        graph_.set_use({&node, i}, converted);
      }
    }
    if (!scheme.is_integer()) return;
    for (const Value* output : node.outputs()) set_scheme(output, scheme);
    integer_nodes_.push_back(
        {&node, &scheme, output_scale(node, scheme, recipe_.tf_style_max_pool)});
  }

  /// One value may serve several ports. Those of one type share a tensor, and all share its name.
  void connect_outputs(std::span<const Scheme* const> schemes) {
    const std::vector<Value*> outputs(graph_.outputs().begin(), graph_.outputs().end());
    const auto wanted = [&](size_t i) -> const Scheme& {
      return schemes.empty() ? *Precision::float32().scheme : *schemes[i];
    };
    std::map<std::pair<const Value*, DType>, Value*> ports;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i]->is_constant() && outputs[i]->has_one_use()) set_scheme(outputs[i], wanted(i));
      const DType type = scheme_of(outputs[i]).activations;
      if (type == wanted(i).activations) ports[{outputs[i], type}] = outputs[i];
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      Value* inner = outputs[i];
      Value*& port = ports[{inner, wanted(i).activations}];
      if (!port) {
        const std::string& name = sources_.at(inner)->name;
        const bool is_port = ports.contains({inner, scheme_of(inner).activations}) ||
                             std::ranges::count(graph_.inputs(), inner) > 0;
        if (!is_port && inner->name == name) inner->name = graph_.fresh_name(name + "_Quantize");
        port = add_conversion(inner, wanted(i), name, nullptr);
        if (is_byte(scheme_of(inner)) && is_byte(wanted(i))) shifted_ports_.push_back(port);
      }
      graph_.set_use({nullptr, static_cast<int>(i)}, port);
    }
  }

  Grid own_grid(const Value* value, const Scheme& scheme) const {
    const Value* source = sources_.at(value);
    if (source->is_constant()) return scheme.activation_grid(ranges_of(*source).front());
    const Node* writer = source->producer();
    const std::optional<Affine> fixed = writer ? fixed_output(*writer, scheme) : std::nullopt;
    if (fixed) return Grid::of(*fixed, scheme.activations);
    const bool is_narrowed = is_byte(scheme) && recipe_.narrow_ranges.contains(source);
    const Ranges& ranges = is_narrowed ? recipe_.narrow_ranges : recipe_.ranges;
    require(ranges.contains(source), "'", source->name, "' has no finite range, so it cannot be ",
            scheme.activations, "; give --input_type float32 and --output_type float32");
    return scheme.activation_grid(ranges.at(source));
  }

  Parameters choose_parameters() const {
    Parameters parameters;
    for (const Value& value : graph_.values()) {
      const Scheme& scheme = scheme_of(&value);
      if (scheme.is_integer()) parameters[&value] = own_grid(&value, scheme).affine();
    }
    propagate(parameters, integer_nodes_);
    for (const Value* port : shifted_ports_) {
      const auto [scale, zero_point] = parameters.at(port->producer()->input(0));
      const bool is_unsigned = scheme_of(port).activations == DType::kUInt8;
      parameters[port] = {scale, zero_point + (is_unsigned ? 128 : -128)};
    }
    return parameters;
  }

  void set_types(const Parameters& parameters) {
    for (Value* value : graph_.value_list()) {
      const Scheme& scheme = scheme_of(value);
      if (!scheme.is_integer()) continue;
      const Affine affine = parameters.at(value);
      if (value->is_constant()) {
        const Grid own = own_grid(value, scheme);
        const Grid grid = own.affine() == affine ? own : Grid::of(affine, scheme.activations);
        quantize_constant(*value, std::span(&grid, 1), scheme.activations);
        continue;
      }
      value->type.dtype = scheme.activations;
      value->type.quantization = Quantization::per_tensor(affine);
      const auto range = recipe_.ranges.find(sources_.at(value));
      if (!recipe_.save_min_max || range == recipe_.ranges.end()) continue;
      value->type.quantization.min = {range->second.min};
      value->type.quantization.max = {range->second.max};
    }
  }

  /// Puts the layer's tuned constants in place, if it has any for its precision.
  const TunedLayer* take_tuned(const Step& step) const {
    const auto found = recipe_.tuned_layers.find(step.source);
    if (found == recipe_.tuned_layers.end() || found->second.precision != step.precision) {
      return nullptr;
    }
    const TunedLayer& tuned = found->second;
    step.node->input(LayerOperands::kWeights)->data = tuned.weights;
    if (tuned.bias) step.node->input(layer_operands(*step.node).value().bias)->data = tuned.bias;
    return &tuned;
  }

  void quantize_weights(const Step& step, Reporter& reporter) {
    Node& node = *step.node;
    const Scheme& scheme = *step.precision.scheme;
    if (scheme.is_float32()) return;
    const TunedLayer* tuned = take_tuned(step);
    if (!scheme.is_integer()) return store_weights(graph_, node, step.precision, tuned);
    if (layer_operands(node)) {
      const std::optional<int> axis = weight_axis(node, step.precision.granularity);
      const Value& weights = *node.input(LayerOperands::kWeights);
      return quantize_layer(node, step.precision, tuned ? tuned->ranges : ranges_of(weights, axis),
                            reporter);
    }
    for (Value* input : node.inputs()) {
      if (holds_floats(input)) quantize_per_value(*input, scheme.activations);
    }
  }

  Graph& graph_;
  const Recipe& recipe_;
  std::unordered_map<const Value*, const Value*>& sources_;
  std::vector<Step> steps_;
  std::vector<IntegerNode> integer_nodes_;
  /// Of the values that become integers, but for those that quantize_weights() sees to.
  std::unordered_map<const Value*, const Scheme*> schemes_;
  std::map<std::pair<const Value*, DType>, Value*> conversions_;
  /// Outputs with the same reals as their inner tensor, under the other 8-bit type.
  std::vector<const Value*> shifted_ports_;
};

}  // namespace

Lowered lower(const FloatModel& floats, const Recipe& recipe, Reporter& reporter) {
  Lowered result{floats.model().clone()};
  for (size_t i = 0; i < result.model.graphs.size(); ++i) {
    GraphLowering lowering(floats.model().graphs[i], result.model.graphs[i], recipe, result);
    i == 0 ? lowering.run(recipe.inputs, recipe.outputs, reporter) : lowering.run({}, {}, reporter);
  }
  return result;
}

}  // namespace oned
