#include "core/ir/evaluation.h"

#include <algorithm>

#include "core/ir/inference.h"

namespace oned {

TensorView Evaluation::input(int i) const {
  const TensorType& type = node_.input(i)->type;
  return {type, {inputs_[i], static_cast<size_t>(type.bytes())}};
}

MutableTensorView Evaluation::output(int i) const {
  const TensorType& type = node_.output(i)->type;
  return {type, {outputs_[i], static_cast<size_t>(type.bytes())}};
}

void Evaluation::run() {
  const auto is_empty = [](const Value* value) { return value->type.elements() == 0; };
  if (std::ranges::all_of(node_.outputs(), is_empty)) return;
  with_context(node_, [&] { node_.op.eval(*this); });
}

bool is_foldable(const Node& node) {
  const auto is_known = [](const Value* input) { return !input || input->is_constant(); };
  if (node.has_effects() || !std::ranges::all_of(node.inputs(), is_known)) return false;
  const Inferred inferred = infer_outputs(node);
  for (size_t i = 0; i < inferred.outputs.size(); ++i) {
    const TensorType& type = inferred.outputs[i];
    if (!has_fixed_size(type.dtype) || !type.shape.is_static()) return false;
    if (!type.shape.same_as(node.output(i)->shape())) return false;
  }
  return inferred.unsupported.empty();
}

std::vector<Tensor> fold(const Node& node) {
  std::vector<const std::byte*> inputs;
  for (const Value* input : node.inputs()) inputs.push_back(input ? input->data->data() : nullptr);
  std::vector<Buffer> buffers;
  std::vector<std::byte*> outputs;
  for (const Value* output : node.outputs()) {
    outputs.push_back(buffers.emplace_back(output->type.bytes()).data());
  }
  Evaluation(node, inputs, outputs).run();

  std::vector<Tensor> results;
  results.reserve(buffers.size());
  for (size_t i = 0; i < buffers.size(); ++i) {
    results.push_back({node.output(i)->type, std::move(buffers[i]).freeze()});
  }
  return results;
}

}  // namespace oned
