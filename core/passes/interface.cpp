// Passes on a model's ports, and on the layout between them.

#include "core/passes/interface.h"

#include <algorithm>
#include <utility>

#include "core/ir/verifier.h"
#include "core/ops/call_graph.h"
#include "core/ops/movement.h"
#include "core/options/spelling.h"
#include "core/passes/families.h"
#include "core/passes/layout.h"

namespace oned {
namespace {

int64_t fix_batch(Model& model) {
  std::vector<Dim> batches;
  for (Value* input : model.main().inputs()) {
    Shape& shape = input->type.shape;
    if (shape.rank() == 4 && !shape[0].is_known()) batches.push_back(std::exchange(shape[0], 1));
  }
  if (batches.empty()) return 0;
  for (Value* value : model.main().value_list()) {
    Shape& shape = value->type.shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const auto is_it = [&](const Dim& batch) { return batch.same_as(shape[axis]); };
      if (std::ranges::any_of(batches, is_it)) shape[axis] = 1;
    }
  }
  infer_shapes(model.main());
  widen_across_calls(model);
  return std::ssize(batches);
}

/// How many elements the TRANSPOSEs move, and how many they are.
std::pair<double, int64_t> transposing_cost(const Model& model) {
  constexpr int64_t kTypicalSize = 16;
  std::pair<double, int64_t> cost;
  for (const Graph& graph : model.graphs) {
    for (const Node& node : graph.nodes()) {
      if (!node.as<Transpose>()) continue;
      double elements = 1;
      for (const Dim& dim : node.input(0)->shape()) elements *= dim.value_or(kTypicalSize);
      cost = {cost.first + elements, cost.second + 1};
    }
  }
  return cost;
}

/// Keeps the new layout only if it is cheaper, so that repeating it comes to an end.
int64_t improve_layout(Model& model) {
  const auto before = transposing_cost(model);
  if (before.second == 0) return 0;
  Model settled = model.clone();
  settle_layout(settled);
  const auto after = transposing_cost(settled);
  if (after >= before) return 0;
  model = std::move(settled);
  return std::max<int64_t>(before.second - after.second, 1);
}

template <void (*kTurn)(Model&), std::span<Value* const> (Graph::*kPorts)() const>
int64_t turn_ports(Model& model) {
  const int64_t images = std::ranges::count((model.main().*kPorts)(), 4,
                                            [](const Value* port) { return port->shape().rank(); });
  if (images > 0) kTurn(model);
  return images;
}

Value* tensor_named(Graph& graph, const std::string& name) {
  Value* found = nullptr;
  std::vector<std::string_view> known;
  for (Value* value : graph.value_list()) {
    known.push_back(value->name);
    if (value->name != name) continue;
    require(found == nullptr, "several tensors are named '", name, "'");
    found = value;
  }
  if (found == nullptr) fail("there is no tensor '", name, "'", did_you_mean(name, known));
  return found;
}

constexpr Pass kPasses[] = {
    model_pass("dynamic_batch_to_single_batch", fix_batch),
    model_pass("nchw_to_nhwc_input_shape", turn_ports<inputs_to_nhwc, &Graph::inputs>),
    model_pass("nchw_to_nhwc_output_shape", turn_ports<outputs_to_nhwc, &Graph::outputs>),
    model_pass("convert_nchw_to_nhwc", improve_layout),
};

}  // namespace

std::span<const Pass> interface_passes() { return kPasses; }

void change_outputs(Model& model, std::span<const std::string> names) {
  Graph& graph = model.main();
  require(names.size() == graph.outputs().size(), "it needs a name for each of the model's ",
          graph.outputs().size(), " outputs, but has ", names.size());
  std::vector<Value*> outputs;
  for (const std::string& name : names) outputs.push_back(tensor_named(graph, name));
  for (Signature& signature : model.signatures) {
    if (signature.graph != 0) continue;
    for (Signature::Port& port : signature.outputs) {
      if (outputs[port.index] != graph.outputs()[port.index]) port.name = names[port.index];
    }
  }
  for (int i = 0; i < std::ssize(outputs); ++i) graph.set_use({nullptr, i}, outputs[i]);
  graph.remove_dead();
}

}  // namespace oned
