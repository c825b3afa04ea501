#include "core/ir/builder.h"

#include <cctype>

#include "core/ir/inference.h"

namespace oned {

Value* Builder::input(std::string name, TensorType type) {
  Value* value = graph_.add_value({std::move(name), std::move(type)});
  graph_.add_input(value);
  return value;
}

Value* Builder::constant(Tensor tensor, std::string_view name_hint) {
  return graph_.add_value(
      {graph_.fresh_name(name_hint), std::move(tensor.type), std::move(tensor.data)});
}

Node* Builder::add_node(const Operator& op, const std::vector<Value*>& inputs,
                        std::vector<TensorType> declared) {
  Inferred inferred =
      with_context(op.name(), [&] { return infer_outputs(op, inputs, std::move(declared)); });
  std::string hint(op.name());
  for (char& letter : hint) letter = static_cast<char>(std::tolower(letter & 0xff));
  std::vector<Value*> outputs;
  outputs.reserve(inferred.outputs.size());
  for (TensorType& type : inferred.outputs) {
    outputs.push_back(graph_.add_value({graph_.fresh_name(hint), std::move(type)}));
  }
  return graph_.add_node(op, inputs, outputs, before_);
}

}  // namespace oned
