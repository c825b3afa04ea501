#include <unordered_map>

#include "core/import/onnx/source.h"

namespace oned::onnx {
namespace {

class Matcher {
 public:
  explicit Matcher(const SourceGraph& graph) : graph_(graph) {
    for (const SourceNode& node : graph.nodes) {
      for (const std::string& name : node.outputs) writers_[name] = &node;
    }
  }

  /// What writes an input of `node`, if both are there and it has this type.
  const SourceNode* writer(const SourceNode* node, size_t input, std::string_view type) const {
    if (node == nullptr || input >= node->inputs.size() || node->inputs[input].empty())
      return nullptr;
    const auto found = writers_.find(node->inputs[input]);
    return found != writers_.end() && found->second->type == type &&
                   !found->second->inputs.empty() == (type != "Constant")
               ? found->second
               : nullptr;
  }

  /// Null unless that input is an initializer or a Constant's tensor.
  const Tensor* constant(const SourceNode& node, size_t input) const {
    if (input < node.inputs.size() && graph_.initializers.contains(node.inputs[input]))
      return &graph_.initializers.at(node.inputs[input]);
    const SourceNode* source = writer(&node, input, "Constant");
    if (source == nullptr || !source->attributes.contains("value")) return nullptr;
    const std::optional<Tensor>& value = source->attributes.at("value").tensor;
    return value ? &*value : nullptr;
  }

 private:
  const SourceGraph& graph_;
  std::unordered_map<std::string, const SourceNode*> writers_;
};

std::vector<int64_t> integers_of(const SourceNode& node, const char* name) {
  return node.attributes.contains(name) ? node.attributes.at(name).integers
                                        : std::vector<int64_t>();
}

/// x - log(sum(exp(x))) along one axis. Spelled out, the sum rounds small probabilities away.
std::optional<SourceNode> log_softmax(const Matcher& m, const SourceNode& node) {
  const SourceNode* sum = node.type == "Sub" && node.attributes.empty()
                              ? m.writer(m.writer(&node, 1, "Log"), 0, "ReduceSum")
                              : nullptr;
  const SourceNode* power = m.writer(sum, 0, "Exp");
  if (power == nullptr || power->inputs[0] != node.inputs[0] ||
      integers_of(*sum, "keepdims") == std::vector<int64_t>{0})
    return std::nullopt;
  const Tensor* listed = m.constant(*sum, 1);
  const std::vector<int64_t> axes = listed && is_integer(listed->type.dtype)
                                        ? to_int64(listed->view())
                                        : integers_of(*sum, "axes");
  if (axes.size() != 1) return std::nullopt;
  return SourceNode{"LogSoftmax", node.name,          {node.inputs[0]},
                    node.outputs, {{"axis", {axes}}}, 13};
}

/// What ONNX Runtime's dynamic quantizer makes of a MatMul: the input is quantized as it comes,
/// multiplied as integers, and scaled back.
std::optional<SourceNode> dynamic_matmul(const Matcher& m, const SourceNode& node) {
  if (node.type != "Mul") return std::nullopt;
  const SourceNode *cast = m.writer(&node, 0, "Cast"), *scales = m.writer(&node, 1, "Mul");
  const SourceNode* product = m.writer(cast, 0, "MatMulInteger");
  const SourceNode* input = m.writer(product, 0, "DynamicQuantizeLinear");
  if (!input || !scales || input->outputs.size() != 3 || product->inputs.size() != 4 ||
      product->inputs[0] != input->outputs[0] || product->inputs[2] != input->outputs[2] ||
      scales->inputs[0] != input->outputs[1] ||
      integers_of(*cast, "to") != std::vector<int64_t>{1}) {
    return std::nullopt;
  }
  const Tensor *weights = m.constant(*product, 1), *scale = m.constant(*scales, 1);
  if (!weights || !scale || !m.constant(*product, 3) || weights->type.shape.rank() != 2 ||
      weights->type.shape[1].value() < 2 || scale->type.shape.rank() > 1) {
    return std::nullopt;
  }
  return SourceNode{"com.microsoft.DynamicQuantizeMatMul",
                    node.name,
                    {input->inputs[0], product->inputs[1], scales->inputs[1], product->inputs[3]},
                    node.outputs};
}

}  // namespace

void replace_idioms(SourceGraph& graph) {
  const Matcher matcher(graph);
  for (SourceNode& node : graph.nodes) {
    for (const auto idiom : {log_softmax, dynamic_matmul}) {
      if (std::optional<SourceNode> whole = idiom(matcher, node)) node = std::move(*whole);
    }
    for (auto& [name, attribute] : node.attributes) {
      if (!attribute.graph) continue;
      SourceGraph inner = *attribute.graph;
      replace_idioms(inner);
      attribute.graph = std::make_shared<SourceGraph>(std::move(inner));
    }
  }
}

}  // namespace oned::onnx
