#include "core/ir/evaluation.h"

#include <algorithm>

#include "core/ir/inference.h"
#include "core/ir/state.h"

namespace oned {

// A kernel asks for its blocks in the same order each time, so each soon has the size it needs.
static thread_local std::vector<Buffer> scratch_blocks;
static thread_local size_t scratch_blocks_used = 0;

std::byte* Evaluation::scratch_bytes(size_t size) {
  if (scratch_blocks_used == scratch_blocks.size()) scratch_blocks.emplace_back();
  Buffer& block = scratch_blocks[scratch_blocks_used++];
  if (block.size() < size) block = Buffer(size);
  std::fill_n(block.data(), size, std::byte{0});
  return block.data();
}

TensorView Evaluation::input(int i) const {
  const TensorType& type = node_.input(i)->type;
  return {type, {inputs_[i], static_cast<size_t>(type.bytes())}};
}

MutableTensorView Evaluation::output(int i) const {
  const TensorType& type = node_.output(i)->type;
  return {type, {outputs_[i], static_cast<size_t>(type.bytes())}};
}

MutableTensorView Evaluation::variable(int i) const {
  assert(node_.input(i)->is_variable);
  const TensorView view = input(i);
  return {view.type(), {const_cast<std::byte*>(view.bytes()), view.span().size()}};
}

void Evaluation::run() {
  const auto is_empty = [](const Value* value) { return value->type.elements() == 0; };
  if (std::ranges::all_of(node_.outputs(), is_empty) && node_.op.def().kind != OpKind::kStateful)
    return;
  scratch_blocks_used = 0;
  with_context(node_, [&] { node_.op.eval(*this); });
}

bool is_foldable(const Node& node) {
  const auto is_known = [&](const Value* input) {
    if (input == nullptr || input->is_constant()) return true;
    return node.op.def().kind == OpKind::kReadsShapes && input->shape().is_static();
  };
  if (node.has_effects() || !std::ranges::all_of(node.inputs(), is_known)) return false;
  if (std::ranges::any_of(node.outputs(), &Value::is_variable)) return false;
  const Inferred inferred = infer_outputs(node);
  for (size_t i = 0; i < inferred.outputs.size(); ++i) {
    const TensorType& type = inferred.outputs[i];
    if (!has_fixed_size(type.dtype) || !type.shape.is_static()) return false;
    if (type.dtype != node.output(i)->dtype() || !type.shape.same_as(node.output(i)->shape()))
      return false;
  }
  return inferred.unsupported.empty();
}

std::vector<Tensor> fold(const Node& node) {
  std::vector<const std::byte*> inputs;
  for (const Value* input : node.inputs()) {
    inputs.push_back(input && input->data ? input->data->data() : nullptr);
  }
  std::vector<Buffer> buffers;
  std::vector<std::byte*> outputs;
  for (const Value* output : node.outputs()) {
    outputs.push_back(buffers.emplace_back(output->type.bytes()).data());
  }
  State state;
  Evaluation(node, inputs, outputs, &state).run();

  std::vector<Tensor> results;
  results.reserve(buffers.size());
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Tensor result{node.output(i)->type, std::move(buffers[i]).freeze()};
    // Strings point into the inputs, which may go away.
    results.push_back(result.type.dtype == DType::kString ? Tensor::copy_of(result.view())
                                                          : result);
  }
  return results;
}

void fold_in_place(Graph& graph, Node* node) {
  if (node->op.def().kind == OpKind::kReshapes) {
    node->output()->data = node->input(0)->data;
  } else {
    const std::vector<Tensor> results = fold(*node);
    for (size_t i = 0; i < results.size(); ++i) node->output(i)->data = results[i].data;
  }
  graph.erase(node);
}

}  // namespace oned
