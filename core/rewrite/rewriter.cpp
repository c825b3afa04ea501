#include "core/rewrite/rewriter.h"

#include <algorithm>

#include "core/ir/builder.h"
#include "core/ir/evaluation.h"
#include "core/ops/reshaping.h"
#include "core/rewrite/worklist.h"

namespace oned {
namespace {

std::vector<Value*> copy_of(std::span<Value* const> values) {
  return {values.begin(), values.end()};
}

Reshape reshape_to(const Dims& sizes) { return {{sizes.begin(), sizes.end()}}; }

bool is_unused(const Value* value) { return value->uses().empty(); }

/// Lets `heir`, which nothing writes, be written and read where `value` is.
void take_place(Graph& graph, Value* value, Value* heir) {
  if (Node* writer = value->producer()) {
    const auto index = std::ranges::find(writer->outputs(), value) - writer->outputs().begin();
    graph.set_result(writer, static_cast<int>(index), heir);
  }
  graph.replace_uses(value, heir);
}

}  // namespace

void merge_origins(std::vector<uint32_t>& origins, const std::vector<uint32_t>& more) {
  std::vector<uint32_t> both;
  std::ranges::set_union(origins, more, std::back_inserter(both));
  origins = std::move(both);
}

Value* Rewriter::constant(Tensor tensor) {
  has_built_ = true;
  return Builder(graph_).constant(std::move(tensor));
}

Value* Rewriter::add(const Operator& op, const std::vector<Value*>& inputs,
                     std::vector<TensorType> declared) {
  has_built_ = true;
  Node* node = Builder(graph_, &root_).add_node(op, inputs, std::move(declared));
  Value* result = node->output();
  if (is_foldable(*node)) {
    fold_in_place(graph_, node);
  } else {
    worklist_.push(node);
    built_.push_back(node);
  }
  return result;
}

Value* Rewriter::reshape(Value* value, const Dims& sizes) {
  return add(reshape_to(sizes), {value, constant(Tensor::of_dims(sizes))});
}

Outcome Rewriter::replace(const Operator& op, const std::vector<Value*>& inputs) {
  const std::vector<Value*> outputs = copy_of(root_.outputs());
  std::vector<TensorType> declared;
  declared.reserve(outputs.size());
  for (const Value* output : outputs) declared.push_back(output->type);
  Node* node = Builder(graph_, &root_).add_node(op, inputs, std::move(declared));
  if (&op.def() == &root_.op.def()) node->encoding.version = root_.encoding.version;
  worklist_.push(node);
  built_.push_back(node);
  return replace_with(copy_of(node->outputs()));
}

Outcome Rewriter::replace_with(const std::vector<Value*>& results) {
  const std::vector<Value*> outputs = copy_of(root_.outputs());
  assert(results.size() == outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorType &before = outputs[i]->type, &after = results[i]->type;
    require(before.dtype == after.dtype && !before.shape.conflicts_with(after.shape),
            "the rewrite would turn ", before, " into ", after);
  }

  std::vector<Value*> operands = erase(&root_);
  for (size_t i = 0; i < outputs.size(); ++i) {
    worklist_.push_users(*outputs[i]);
    if (results[i]->data) {
      outputs[i]->type.shape = results[i]->shape();
      outputs[i]->data = results[i]->data;
    }
    take_place(graph_, results[i], outputs[i]);
  }
  return release(std::move(operands));
}

Outcome Rewriter::replace_with_reshape(Value* value, const Dims& sizes) {
  return replace(reshape_to(sizes), {value, constant(Tensor::of_dims(sizes))});
}

Outcome Rewriter::bypass(Value* value) {
  Value* output = root_.output();
  if (value->dtype() != output->dtype() || value->type.quantization != output->type.quantization) {
    return declined("the result has another type or scale");
  }
  const bool is_port = output->is_graph_output();
  if (is_port && (value->producer() == nullptr || value->is_graph_output())) {
    return declined("a graph output would lose its name");
  }

  worklist_.push_users(*output);
  std::vector<Value*> operands = erase(&root_);
  if (is_port) {
    take_place(graph_, value, output);
  } else {
    graph_.replace_uses(output, value);
  }
  return release(std::move(operands));
}

Outcome Rewriter::fold() {
  std::vector<Value*> operands = copy_of(root_.inputs());
  for (const Value* output : root_.outputs()) worklist_.push_users(*output);
  worklist_.remove(&root_);
  fold_in_place(graph_, &root_);
  return release(std::move(operands));
}

/// Returns what the node read.
std::vector<Value*> Rewriter::erase(Node* node) {
  std::vector<Value*> operands = copy_of(node->inputs());
  merge_origins(erased_origins_, node->encoding.origins);
  std::erase(built_, node);
  worklist_.remove(node);
  graph_.erase(node);
  return operands;
}

/// Takes values that lost a use. Dead code goes at once, so that the next rule counts uses rightly.
Outcome Rewriter::release(std::vector<Value*> values) {
  while (!values.empty()) {
    Value* value = values.back();
    values.pop_back();
    if (value == nullptr) continue;
    if (value->has_one_use()) worklist_.push_users(*value);
    if (!is_unused(value)) continue;
    Node* node = pure_producer(value);
    if (node != nullptr && std::ranges::all_of(node->outputs(), is_unused)) {
      std::ranges::copy(erase(node), std::back_inserter(values));
    }
    // Or a chain of fusions would hold every version of the weights in memory.
    if (value->data && std::ranges::count(graph_.inputs(), value) == 0) value->data.reset();
  }
  for (Node* node : built_) node->encoding.origins = erased_origins_;
  return {.fired = true};
}

}  // namespace oned
