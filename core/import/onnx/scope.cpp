#include "core/import/onnx/scope.h"

#include <algorithm>

#include "core/import/onnx/quantization.h"

namespace oned::onnx {
namespace {

std::set<std::string> free_names(const SourceGraph& graph);

/// Its inputs, and what its graphs take from around them.
std::set<std::string> names_read(const SourceNode& node) {
  std::set<std::string> names(node.inputs.begin(), node.inputs.end());
  for (const auto& [name, attribute] : node.attributes) {
    if (attribute.graph) names.merge(free_names(*attribute.graph));
  }
  names.erase("");
  return names;
}

std::set<std::string> free_names(const SourceGraph& graph) {
  std::set<std::string> names;
  for (const SourcePort& output : graph.outputs) names.insert(output.name);
  for (const SourceNode& node : graph.nodes) names.merge(names_read(node));
  for (const SourceNode& node : graph.nodes) {
    for (const std::string& output : node.outputs) names.erase(output);
  }
  for (const SourcePort& input : graph.inputs) names.erase(input.name);
  for (const auto& initializer : graph.initializers) names.erase(initializer.first);
  return names;
}

}  // namespace

std::vector<Lowering> all_lowerings() {
  std::vector<Lowering> all;
  for (const auto family : {attention_lowerings, control_lowerings,         convolution_lowerings,
                            detection_lowerings, einsum_lowerings,          elementwise_lowerings,
                            indexing_lowerings,  integer_product_lowerings, loss_lowerings,
                            matrix_lowerings,    normalization_lowerings,   packing_lowerings,
                            pool_lowerings,      quantization_lowerings,    recurrent_lowerings,
                            reduction_lowerings, resize_lowerings,          scatter_lowerings,
                            shape_lowerings,     signal_lowerings}) {
    all.insert(all.end(), family().begin(), family().end());
  }
  std::ranges::sort(all, {}, &Lowering::type);
  return all;
}

Scope::Named Scope::find(const std::string& name) const {
  if (values_.contains(name)) return values_.at(name);
  require(outer_ != nullptr, "'", name, "' is read before it is written");
  return outer_->find(name);
}

Scope::Named Scope::widened(Value* value) {
  if (working_type(value->dtype()) == value->dtype()) return {value};
  import.has_halves = true;
  return {emitter.cast(value, DType::kFloat32), value->dtype()};
}

Values Scope::lower(const SourceGraph& source, const std::vector<std::string>& outputs) {
  std::set<std::string> needed(outputs.begin(), outputs.end());
  std::vector<const SourceNode*> nodes;
  std::for_each(source.nodes.rbegin(), source.nodes.rend(), [&](const SourceNode& node) {
    const auto is_needed = [&](const std::string& name) {
      return needed.contains(name) && !values_.contains(name);
    };
    if (std::ranges::none_of(node.outputs, is_needed)) return;
    nodes.push_back(&node);
    needed.merge(names_read(node));
  });
  for (const auto& [name, tensor] : source.initializers) {
    if (!needed.contains(name) || values_.contains(name)) continue;
    const Named constant = widened(emitter.constant(tensor));
    constant.value->name = name;
    define(name, constant);
  }
  std::for_each(nodes.rbegin(), nodes.rend(), [&](const SourceNode* node) { lower(*node); });

  Values results(outputs.size());
  std::ranges::transform(outputs, results.begin(),
                         [&](const std::string& name) { return find(name).value; });
  return results;
}

void Scope::lower(const SourceNode& node) {
  static const std::vector<Lowering> kLowerings = all_lowerings();
  const size_t values_before = emitter.graph().values().size();
  Values results;
  DType float_type = DType::kFloat32;
  try {
    const auto lowering = std::ranges::find(kLowerings, node.type, &Lowering::type);
    require(lowering != kLowerings.end(), "the operator is not supported");
    if (std::ranges::all_of(names_read(node),
                            [&](const std::string& name) { return find(name).value != nullptr; })) {
      Values inputs;
      for (const std::string& name : node.inputs)
        inputs.push_back(name.empty() ? nullptr : find(name).value);
      const std::optional<TensorType> grid = expose_reals(emitter, node.type, inputs);
      Call call(node, inputs, *this);
      Values made = lowering->lower(call, emitter);
      call.require_all_attributes_read();
      for (size_t i = made.size(); i < call.output_count(); ++i)
        require(!call.wants(i), "output ", i, " is not supported");
      if (grid) restore_integers(emitter, *grid, find(node.inputs[0]).value->dtype(), made);
      results = made;
      float_type = call.float_type;
    }
  } catch (const Error& error) {
    import.problems.add(concat(node.type, ": ", error.what()), node.name);
  } catch (const std::out_of_range&) {
    import.problems.add(
        concat(node.type, ": an operand has too few axes, or a graph too few outputs"), node.name);
  }
  results.resize(node.outputs.size());
  name_values(node, results, emitter.graph().values().size() - values_before);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!node.outputs[i].empty()) values_.emplace(node.outputs[i], Named{results[i], float_type});
  }
}

/// The last `count` values are the node's. They get its outputs' names, or names that start so.
void Scope::name_values(const SourceNode& node, const Values& results, size_t count) {
  Graph& graph = emitter.graph();
  std::for_each(std::prev(graph.values().end(), static_cast<ptrdiff_t>(count)),
                graph.values().end(), [&](const Value& value) {
                  const size_t place = std::ranges::find(results, &value) - results.begin();
                  if (place < results.size() && !node.outputs[place].empty() &&
                      !values_.contains(node.outputs[place])) {
                    results[place]->name = node.outputs[place];
                  } else if (value.producer() != nullptr && value.producer()->output() == &value) {
                    value.producer()->output()->name = concat(node.outputs[0], '/', value.name);
                  }
                });
}

Values lower_graph(Call& c, Emitter& e, const SourceGraph& source, const Values& arguments) {
  require(arguments.size() == source.inputs.size(), "its graph has ", source.inputs.size(),
          " inputs, but is given ", arguments.size());
  Scope scope(c.scope.import, e, &c.scope);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::optional<TensorType>& type = source.inputs[i].type;
    scope.define(source.inputs[i].name, {arguments[i], type ? type->dtype : c.float_type});
  }
  Values results = scope.lower(source, names_of(source.outputs));
  require(std::ranges::count(results, nullptr) == 0, "its graph has nodes that cannot be imported");
  for (const SourcePort& port : source.outputs) {
    if (scope.find(port.name).value->dtype() == DType::kFloat32)
      c.float_type = scope.find(port.name).float_type;
  }
  return results;
}

std::vector<std::string> names_of(const std::vector<SourcePort>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &SourcePort::name);
  return names;
}

DType working_type(DType type) {
  return type == DType::kFloat16 || type == DType::kBFloat16 ? DType::kFloat32 : type;
}

}  // namespace oned::onnx
