#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/import/onnx/source.h"

namespace oned::onnx {
namespace {

/// How the names and attributes of one call's body read outside it.
struct Frame {
  std::string prefix;
  std::map<std::string, std::string> names = {{"", ""}};
  SourceAttributes attributes;

  std::string outer(const std::string& name) const {
    return names.contains(name) ? names.at(name) : prefix + name;
  }
};

class Inliner {
 public:
  explicit Inliner(const SourceModel& model) : model_(model) {}

  /// Before anything is copied, since calls that double at each level never end.
  int64_t count_nodes(const SourceGraph& graph, int depth) {
    limits::nesting.check("its functions call themselves, or it is nested by", depth);
    if (counts_.contains(&graph)) return counts_[&graph];
    int64_t count = 0;
    for (const SourceNode& node : graph.nodes) {
      const SourceFunction* function = callee(node);
      count += 1 + (function != nullptr ? count_nodes(function->body, depth + 1) : 0);
      for (const auto& [name, attribute] : node.attributes)
        count += attribute.graph ? count_nodes(*attribute.graph, depth + 1) : 0;
      limits::operators.check("it unfolds to at least", count);
    }
    return counts_[&graph] = count;
  }

  SourceGraph expand(const SourceGraph& graph, const Frame& frame) {
    SourceGraph result{graph.name, graph.inputs, graph.outputs, {}, {}, graph.described};
    for (std::vector<SourcePort>* ports : {&result.inputs, &result.outputs, &result.described}) {
      for (SourcePort& port : *ports) port.name = frame.outer(port.name);
    }
    for (const auto& [name, tensor] : graph.initializers)
      result.initializers[frame.outer(name)] = tensor;
    for (const SourceNode& node : graph.nodes) append(node, frame, result.nodes);
    return result;
  }

 private:
  const SourceFunction* callee(const SourceNode& node) const {
    const auto found = model_.functions.find({node.type, node.overload});
    return found == model_.functions.end() ? nullptr : &found->second;
  }

  void append(const SourceNode& source, const Frame& frame, std::vector<SourceNode>& nodes) {
    SourceNode node = source;
    node.name = frame.prefix + node.name;
    for (std::string& name : node.inputs) name = frame.outer(name);
    for (std::string& name : node.outputs) name = frame.outer(name);
    for (const auto& [name, attribute] : source.attributes) {
      if (attribute.graph)
        node.attributes[name].graph =
            std::make_shared<SourceGraph>(expand(*attribute.graph, frame));
      if (attribute.reference.empty()) continue;
      node.attributes.erase(name);
      if (frame.attributes.contains(attribute.reference))
        node.attributes[name] = frame.attributes.at(attribute.reference);
    }
    const SourceFunction* function = callee(node);
    function != nullptr ? append_body(node, *function, nodes) : nodes.push_back(std::move(node));
  }

  void append_body(const SourceNode& call, const SourceFunction& function,
                   std::vector<SourceNode>& nodes) {
    const SourceGraph& body = function.body;
    require(call.inputs.size() <= body.inputs.size() && call.outputs.size() <= body.outputs.size(),
            call.type, " '", call.name, "' has more inputs or outputs than its function");
    Frame frame{.prefix = concat(call.name, '#', ++calls_, '/'), .attributes = call.attributes};
    frame.attributes.insert(function.defaults.begin(), function.defaults.end());
    for (size_t i = 0; i < body.inputs.size(); ++i)
      frame.names[body.inputs[i].name] = i < call.inputs.size() ? call.inputs[i] : "";
    for (const SourceNode& node : body.nodes) append(node, frame, nodes);
    for (size_t i = 0; i < call.outputs.size(); ++i)
      nodes.push_back(
          {"Identity", call.name, {frame.outer(body.outputs[i].name)}, {call.outputs[i]}});
  }

  const SourceModel& model_;
  std::map<const SourceGraph*, int64_t> counts_;
  int64_t calls_ = 0;
};

}  // namespace

SourceGraph with_functions_inlined(const SourceModel& model) {
  Inliner inliner(model);
  inliner.count_nodes(model.graph, 0);
  return inliner.expand(model.graph, {});
}

}  // namespace oned::onnx
