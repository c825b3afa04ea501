#include "core/runtime/stage.h"

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "core/ir/inference.h"

namespace oned {
namespace {

/// The values that exist once `done` has run, and that the other operators read. The first stage of
/// an entry has all the graph's inputs, in their order.
std::vector<const Value*> inputs_after(const Routine& routine, const std::vector<bool>& done) {
  std::vector<const Value*> inputs;
  if (routine.is_entry() && std::ranges::count(done, true) == 0) {
    inputs.assign(routine.graph().inputs().begin(), routine.graph().inputs().end());
  }
  std::unordered_set<const Value*> skipped(inputs.begin(), inputs.end());
  size_t index = 0;
  for (const Node& node : routine.graph().nodes()) {
    if (done[index++]) continue;
    for (const Value* input : node.inputs()) {
      if (input != nullptr && !input->data && skipped.insert(input).second) inputs.push_back(input);
    }
    skipped.insert(node.outputs().begin(), node.outputs().end());
  }
  return inputs;
}

void append(const Dims& dims, PlanKey& key) {
  key.push_back(dims.size());
  for (const int64_t size : dims) key.push_back(size);
}

}  // namespace

bool is_shape_like(DType dtype, const Dims& dims) {
  return kIndexTypes.contains(dtype) && dims.product() <= 2 * kMaxRank;
}

std::vector<TensorType> probe(const Routine& routine, const Node& node,
                              std::span<const Binding> bindings) {
  std::deque<Value> constants;
  std::vector<Value*> inputs;
  for (const Value* input : node.inputs()) {
    inputs.push_back(input != nullptr ? &constants.emplace_back(ValueInfo()) : nullptr);
    if (input == nullptr) continue;
    const Binding& binding = bindings[routine.slot(*input)];
    Value& constant = constants.back();
    constant.type = {input->dtype(), Shape(binding.dims), input->type.quantization};
    constant.data = Bytes(nullptr, {binding.data, static_cast<size_t>(constant.type.bytes())});
    constant.is_variable = input->is_variable;
  }
  std::vector<TensorType> outputs;
  for (const Value* output : node.outputs()) outputs.push_back(output->type);
  return with_context(node, [&] {
    outputs =
        infer_outputs(node.op, inputs, std::move(outputs), node.encoding.intermediates).outputs;
    for (const TensorType& output : outputs) {
      require(output.shape.is_static(), "its inputs do not tell its shape ", output.shape);
    }
    return outputs;
  });
}

Stage::Stage(const Routine& routine, int number, std::vector<bool> done, Needs needs)
    : routine_(routine), number_(number), done_(std::move(done)), needs_(std::move(needs)) {
  for (const Value* value : inputs_after(routine, done_)) {
    inputs_.push_back({value, routine.slot(*value), std::ranges::count(needs_.shown, value) > 0});
  }
}

void Stage::make_key(std::span<const Binding> bindings, PlanKey& key) const {
  key.clear();
  for (const auto& [value, slot, is_shown] : inputs_) {
    const auto& [data, dims] = bindings[slot];
    append(dims, key);
    if (!is_shown || !is_shape_like(value->dtype(), dims)) continue;
    const int64_t size = element_size(value->dtype());
    for (int64_t i = 0, count = dims.product(); i < count; ++i) {
      std::memcpy(&key.emplace_back(), data + i * size, size);
    }
  }
  for (const Node* node : needs_.probed) {
    for (const TensorType& output : probe(routine_, *node, bindings)) {
      append(output.shape.dims(), key);
    }
  }
}

Stage& Stage::current() {
  Stage* stage = this;
  while (Stage* successor = stage->successor_) stage = successor;
  return *stage;
}

void Stage::replace_by(Stage& successor) {
  plans = {};
  successor_ = &successor;
}

Stage& StagedRoutine::stage_at(const std::vector<bool>& done) {
  Stage*& stage = by_progress_[done];
  if (stage == nullptr) stage = &stages_.emplace_back(*this, stages_.size(), done, Needs());
  return *stage;
}

void StagedRoutine::extend(Stage& stage, const Needs& more) {
  Needs needs = stage.needs();
  needs.shown.insert(needs.shown.end(), more.shown.begin(), more.shown.end());
  needs.probed.insert(needs.probed.end(), more.probed.begin(), more.probed.end());
  stage.replace_by(stages_.emplace_back(*this, stages_.size(), stage.done(), std::move(needs)));
}

}  // namespace oned
