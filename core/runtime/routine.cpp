#include "core/runtime/routine.h"

#include <sys/mman.h>

#include <algorithm>

#include "core/ir/evaluation.h"
#include "core/ir/sparsity.h"
#include "core/ops/call_graph.h"
#include "core/ops/conversion.h"
#include "core/ops/slicing.h"

namespace oned {
namespace {

/// Zeros that take no memory until they are read.
Bytes stand_in(int64_t bytes) {
  const size_t length = std::max<size_t>(bytes, 1);
  void* start = mmap(nullptr, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail_with_errno(concat("cannot map ", bytes, " bytes"));
  return {std::shared_ptr<void>(start, [length](void* mapping) { munmap(mapping, length); }),
          {static_cast<const std::byte*>(start), static_cast<size_t>(bytes)}};
}

void make_dense(Value& value, Purpose purpose) {
  if (value.data && value.sparsity) {
    value.data = purpose == Purpose::kSizing ? stand_in(value.type.bytes()) : densified(value);
  }
  value.sparsity = nullptr;
}

void fold_once(Graph& graph, Node& node, Purpose purpose) {
  if (purpose == Purpose::kSizing && !is_small(node)) {
    for (Value* output : node.outputs()) output->data = stand_in(output->type.bytes());
    graph.erase(&node);
  } else {
    if (node.as<Dequantize>() && node.input(0)->type.is_quantized())
      node.output()->quantized_form = std::make_shared<const Tensor>(node.input(0)->tensor());
    fold_in_place(graph, &node);
  }
}

}  // namespace

Routine::Routine(const Graph& entry, Purpose purpose) : graph_(entry.clone()), is_entry_(true) {
  for (Value* input : graph_.inputs()) input->data.reset();
  prepare(entry, purpose);
}

Routine::Routine(const Graph& callee, std::span<const Value* const> constants, Purpose purpose,
                 bool is_loop_body)
    : graph_(callee.clone()), is_entry_(false) {
  for (size_t i = 0; i < constants.size(); ++i) {
    Value& input = *graph_.inputs()[i];
    input.data.reset();
    if (input.is_variable) continue;
    input.type.shape = constants[i] != nullptr ? constants[i]->shape() : Shape::unranked();
    if (constants[i] != nullptr) input.data = constants[i]->data;
  }
  if (is_loop_body && purpose == Purpose::kRunning) leave_patches_to_the_loop();
  prepare(callee, purpose);
}

void Routine::leave_patches_to_the_loop() {
  for (int i = 0; i < std::ssize(graph_.inputs()); ++i) {
    Value* variable = graph_.inputs()[i];
    const Node* patch = graph_.outputs()[i]->producer();
    if (!patch || !patch->as<DynamicUpdateSlice>() || patch->input(0) != variable ||
        !variable->has_one_use() || !patch->output()->has_one_use() || variable->is_variable ||
        patch->input(1)->dtype() != variable->dtype() || !kAnyType.contains(variable->dtype()) ||
        !kIndexTypes.contains(patch->input(2)->dtype())) {
      continue;
    }
    graph_.set_use({nullptr, i}, variable);
    graph_.add_output(patch->input(1));
    graph_.add_output(patch->input(2));
    patched_variables_.push_back(i);
  }
}

void Routine::prepare(const Graph& source, Purpose purpose) {
  auto original = source.values().begin();
  for (Value* value : graph_.value_list()) {
    facts_[value] = {&*original++};
    make_dense(*value, purpose);
    const bool is_written = value->producer() || std::ranges::count(graph_.inputs(), value) > 0;
    if (!is_written && !value->is_variable && !value->data && value->shape().elements().is(0)) {
      value->data = Buffer(0).freeze();
    }
  }
  for (Node* node : graph_.node_list()) {
    if (!called_graphs(*node).empty() || node->as<Opaque>()) {
      for (Value* output : node->outputs()) output->type.shape = Shape::unranked();
    }
    reinfer_shapes(*node);
    if (is_foldable(*node)) fold_once(graph_, *node, purpose);
  }
  if (purpose != Purpose::kObserving) graph_.remove_dead();
  int slot = 0;
  for (const Value& value : graph_.values()) facts_[&value].slot = slot++;
}

std::vector<int> Routine::slots(std::span<Value* const> values) const {
  std::vector<int> all(values.size());
  std::ranges::transform(values, all.begin(), [&](const Value* value) { return slot(*value); });
  return all;
}

std::vector<Binding> Routine::new_bindings() const {
  std::vector<Binding> bindings;
  bindings.reserve(graph_.values().size());
  for (const Value& value : graph_.values()) {
    bindings.push_back(value.data ? Binding{value.data->data(), value.shape().dims()} : Binding());
  }
  return bindings;
}

bool is_small(const Node& node) {
  constexpr int64_t kMaxElements = 1024;
  const auto fits = [](const Value* value) {
    return value == nullptr || value->type.elements() <= kMaxElements;
  };
  return std::ranges::all_of(node.outputs(), fits) &&
         (node.op.def().kind == OpKind::kReadsShapes || std::ranges::all_of(node.inputs(), fits));
}

}  // namespace oned
