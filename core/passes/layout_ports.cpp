// Ports of rank 4 get their channels last.

#include <unordered_map>
#include <utility>

#include "core/passes/layout.h"
#include "core/passes/layout_hooks.h"
#include "core/passes/permutations.h"

namespace oned {
namespace {

const Dims kToChannelsLast = {0, 2, 3, 1};

bool is_image(const Value* port) {
  return port->shape().rank() == 4 && !port->type.quantization.is_per_channel() &&
         !port->is_variable;
}

}  // namespace

void inputs_to_nhwc(Model& model) {
  Graph& graph = model.main();
  for (int i = 0; i < std::ssize(graph.inputs()); ++i) {
    Value* old = graph.inputs()[i];
    if (!is_image(old) || old->is_graph_output()) continue;
    Value* port = graph.add_value(
        {old->name,
         {old->dtype(), permuted(old->shape(), kToChannelsLast), old->type.quantization}});
    graph.set_input(i, port);
    Builder builder(graph, graph.nodes().empty() ? nullptr : graph.node_list().front());
    graph.replace_uses(old, add_transpose(builder, port, inverse_of(kToChannelsLast)));
  }
  settle_layout(model);
}

void outputs_to_nhwc(Model& model) {
  Graph& graph = model.main();
  Builder builder(graph);
  std::unordered_map<const Value*, Value*> ports;
  for (int i = 0; i < std::ssize(graph.outputs()); ++i) {
    Value* old = graph.outputs()[i];
    if (!is_image(old) || std::ranges::count(graph.inputs(), old) > 0) continue;
    Value*& port = ports[old];
    if (port == nullptr) {
      port = add_transpose(builder, old, kToChannelsLast);
      port->name = std::exchange(old->name, graph.fresh_name(old->name + "/nchw"));
    }
    graph.set_use({nullptr, i}, port);
  }
  settle_layout(model);
}

}  // namespace oned
