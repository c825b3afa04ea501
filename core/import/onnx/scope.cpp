#include "core/import/onnx/scope.h"

#include <algorithm>

namespace oned::onnx {
namespace {

/// Its inputs, and what its graphs take from around them.
std::set<std::string> names_read(const SourceNode& node) {
  std::set<std::string> names(node.inputs.begin(), node.inputs.end());
  for (const auto& [name, attribute] : node.attributes) {
    if (attribute.graph) names.merge(free_names(*attribute.graph));
  }
  names.erase("");
  return names;
}

}  // namespace

std::vector<Lowering> all_lowerings() {
  std::vector<Lowering> all;
  for (const auto family : {control_lowerings, elementwise_lowerings, indexing_lowerings,
                            matrix_lowerings, recurrent_lowerings, reduction_lowerings,
                            resize_lowerings, shape_lowerings, window_lowerings}) {
    all.insert(all.end(), family().begin(), family().end());
  }
  std::ranges::sort(all, {}, &Lowering::type);
  return all;
}

Value* Scope::find(const std::string& name) const {
  if (values_.contains(name)) return values_.at(name);
  require(outer_ != nullptr, "'", name, "' is read before it is written");
  return outer_->find(name);
}

Value* Scope::widened(Value* value) {
  import.has_halves |= working_type(value->dtype()) != value->dtype();
  return emitter_.cast(value, working_type(value->dtype()));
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
    Value* constant = widened(emitter_.constant(tensor));
    constant->name = name;
    define(name, constant);
  }
  std::for_each(nodes.rbegin(), nodes.rend(), [&](const SourceNode* node) { lower(*node); });

  Values results(outputs.size());
  std::ranges::transform(outputs, results.begin(),
                         [&](const std::string& name) { return find(name); });
  return results;
}

void Scope::lower(const SourceNode& node) {
  static const std::vector<Lowering> kLowerings = all_lowerings();
  const size_t values_before = emitter_.graph().values().size();
  Values results;
  try {
    const auto lowering = std::ranges::find(kLowerings, node.type, &Lowering::type);
    require(lowering != kLowerings.end(), "the operator is not supported");
    if (std::ranges::all_of(names_read(node),
                            [&](const std::string& name) { return find(name) != nullptr; })) {
      Values inputs;
      for (const std::string& name : node.inputs)
        inputs.push_back(name.empty() ? nullptr : find(name));
      Call call(node, import.opset, inputs, *this);
      const Values made = lowering->lower(call, emitter_);
      call.require_all_attributes_read();
      for (size_t i = made.size(); i < call.output_count(); ++i)
        require(!call.wants(i), "output ", i, " is not supported");
      results = made;
    }
  } catch (const Error& error) {
    import.problems.add(concat(node.type, ": ", error.what()), node.name);
  }

  // The values that this node made get its outputs' names.
  const std::list<Value>& all = emitter_.graph().values();
  const auto first_new = std::prev(all.end(), all.size() - values_before);
  results.resize(node.outputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (node.outputs[i].empty() || !values_.emplace(node.outputs[i], results[i]).second) continue;
    if (std::any_of(first_new, all.end(),
                    [&](const Value& value) { return &value == results[i]; })) {
      results[i]->name = node.outputs[i];
    }
  }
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

std::vector<std::string> names_of(const std::vector<SourcePort>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &SourcePort::name);
  return names;
}

DType working_type(DType type) {
  return type == DType::kFloat16 || type == DType::kBFloat16 ? DType::kFloat32 : type;
}

}  // namespace oned::onnx
