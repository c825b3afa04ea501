#include "core/quantize/edits.h"

#include "core/ir/inference.h"
#include "core/ops/conversion.h"
#include "core/quantize/judge.h"
#include "core/quantize/operator_rules.h"

namespace oned {
namespace {

void require_runnable_result(const Model& result, std::string_view failure) {
  with_context(failure, [&] {
    for (const Graph& graph : result.graphs) {
      for (const Node& node : graph.nodes()) {
        const std::string why = infer_outputs(node).unsupported;
        require(why.empty() || node.as<Opaque>(), node, ": ", why);
      }
    }
  });
}

class FakeQuantizer {
 public:
  explicit FakeQuantizer(Graph& graph) : graph_(graph) {}

  /// Returns whether anything was quantized.
  bool run() {
    const std::vector<Node*> nodes = graph_.node_list();
    for (Value* value : graph_.value_list()) make_float(*value);
    for (int i = 0; i < std::ssize(graph_.inputs()); ++i) {
      Value* inner = graph_.inputs()[i];
      if (!types_.contains(inner)) continue;
      graph_.set_input(i, take_name(inner));
      add_rounding(graph_.inputs()[i], inner, nodes.empty() ? nullptr : nodes.front());
    }
    for (size_t i = 0; i < nodes.size(); ++i) {
      convert(nodes[i], i + 1 < nodes.size() ? nodes[i + 1] : nullptr);
    }
    graph_.remove_dead();
    return !types_.empty();
  }

 private:
  void make_float(Value& value) {
    if (!value.type.is_quantized()) return;
    require(!value.sparsity, "'", value.name, "' is sparse; `onecc optimize --fold_densify` ",
            "makes it dense");
    if (value.data) value.data = Bytes::of(reals_of(value.view()));
    types_[&value] = std::exchange(value.type, {DType::kFloat32, value.shape()});
  }

  /// A new value with the name of `value`, which is about to become its rounded form.
  Value* take_name(Value* value) {
    Value* named = graph_.add_value({value->name, value->type});
    value->name = graph_.fresh_name(value->name + "_FQ_Dequantize");
    return named;
  }

  /// Makes `rounded` the result of putting `exact` on the grid that `rounded` had.
  void add_rounding(Value* exact, Value* rounded, Node* before) {
    Value* integers =
        graph_.add_value({graph_.fresh_name(exact->name + "_FQ_Quantize"), types_.at(rounded)});
    graph_.add_node(Quantize{}, std::span(&exact, 1), std::span(&integers, 1), before);
    graph_.add_node(Dequantize{}, std::span(&integers, 1), std::span(&rounded, 1), before);
  }

  void convert(Node* node, Node* next) {
    if (node->as<Quantize>() || (node->as<Dequantize>() && holds_floats(node->input(0)))) {
      Value *input = node->input(0), *output = node->output();
      graph_.erase(node);
      if (types_.contains(output)) return add_rounding(input, output, next);
      if (output->is_graph_output() && input->producer()) input->name = output->name;
      return graph_.replace_uses(output, input);
    }
    for (int i = 0; i < std::ssize(node->outputs()) && !moves_data(*node); ++i) {
      Value* rounded = node->output(i);
      if (!types_.contains(rounded)) continue;
      Value* exact = rounded->is_graph_output()
                         ? graph_.add_value({graph_.fresh_name(rounded->name), rounded->type})
                         : take_name(rounded);
      graph_.set_result(node, i, exact);
      add_rounding(exact, rounded, next);
    }
  }

  Graph& graph_;
  /// What the values were that are float now.
  std::unordered_map<const Value*, TensorType> types_;
};

std::vector<Value*> named(Model& model, std::string_view name) {
  std::vector<Value*> found;
  for (Graph& graph : model.graphs) {
    for (Value* value : graph.value_list()) {
      if (value->name != name) continue;
      require(is_integer(value->dtype()), "'", name, "' is ", value->dtype(),
              ", so it has no scale; quantize the model first");
      found.push_back(value);
    }
  }
  require(!found.empty(), "the model has no tensor '", name, "'; `onecc inspect` shows the names");
  return found;
}

void set_parameters(Value& value, const Quantization& parameters) {
  const auto [min, max] = integer_range(value.dtype());
  for (const int64_t zero_point : parameters.zero_point) {
    require(min <= zero_point && zero_point <= max, "'", value.name, "' is ", value.dtype(),
            ", which cannot hold the zero point ", zero_point);
  }
  const bool fits = !parameters.is_per_channel() ||
                    (parameters.axis < value.shape().rank() &&
                     value.shape()[parameters.axis].is(std::ssize(parameters.scale)));
  require(fits, "'", value.name, "' has shape ", value.shape(), ", which does not fit ",
          parameters.scale.size(), " scales along axis ", parameters.axis);
  value.type.quantization = parameters;
}

}  // namespace

Model fake_quantize(const Model& model) {
  Model result = model.clone();
  bool was_quantized = false;
  for (Graph& graph : result.graphs) was_quantized = FakeQuantizer(graph).run() || was_quantized;
  require(was_quantized, "the model is not quantized; quantize it first, without --fake_quantize");
  require_runnable_result(result, "the model has no float form");
  return result;
}

Model requantize_to_uint8(const Model& model) {
  Model result = model.clone();
  bool has_int8 = false;
  for (Graph& graph : result.graphs) {
    for (Value* value : graph.value_list()) {
      if (value->dtype() != DType::kInt8 || !value->type.is_quantized()) continue;
      has_int8 = true;
      value->type.dtype = DType::kUInt8;
      for (int64_t& zero_point : value->type.quantization.zero_point) zero_point += 128;
      if (!value->data) continue;
      std::vector<std::byte> bytes(value->data->size());
      std::ranges::transform(value->data->span(), bytes.begin(),
                             [](std::byte q) { return q ^ std::byte{128}; });
      value->data = Bytes::of(bytes);
    }
  }
  require(has_int8, "the model has no quantized int8 tensor; a float model needs no --requantize");
  require_runnable_result(result, "the model has no uint8 form");
  return result;
}

void force_parameters(Model& model, std::string_view tensor, Affine affine) {
  for (Value* value : named(model, tensor))
    set_parameters(*value, Quantization::per_tensor(affine));
}

void copy_parameters(Model& model, std::string_view source, std::string_view target) {
  const Quantization parameters = named(model, source).front()->type.quantization;
  require(!parameters.empty(), "'", source, "' has no scale to copy");
  for (Value* value : named(model, target)) set_parameters(*value, parameters);
}

}  // namespace oned
