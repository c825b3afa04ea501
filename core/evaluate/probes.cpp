#include "core/evaluate/probes.h"

#include <map>

#include "core/ops/call_graph.h"

namespace oned {
namespace {

/// A file says neither which unknown sizes fit together nor which integers are valid indices.
struct Recipe {
  /// For an unknown size, by its axis.
  int64_t first, middle, last;
  double largest_index;

  int64_t size_at(int axis, int rank) const {
    return axis == 0 ? first : axis < rank - 1 ? middle : last;
  }
};
constexpr Recipe kRecipes[] = {{2, 32, 32, 100}, {2, 32, 32, 1}, {1, 64, 64, 100}, {1, 64, 64, 1},
                               {1, 1, 256, 1},   {1, 1, 512, 1}, {1, 1, 1, 0}};

std::vector<Tensor> seeded_inputs(const Graph& graph, const Recipe& recipe) {
  Random random(1);
  std::map<std::string_view, int64_t> symbols;
  std::vector<Tensor> inputs;
  for (const Value* port : graph.inputs()) {
    require(port->shape().has_rank(), "input '", port->name, "' has no known rank");
    TensorType type{port->dtype(), {}, port->type.quantization};
    for (const Dim& dim : port->shape()) {
      int64_t size = dim.value_or(recipe.size_at(type.shape.rank(), port->shape().rank()));
      if (!dim.name().empty()) size = symbols.emplace(dim.name(), size).first->second;
      type.shape.push_back(size);
    }
    const bool is_index = kIndexTypes.contains(type.dtype) && !type.is_quantized();
    inputs.push_back(is_index ? random_tensor(type, random, 0, recipe.largest_index)
                              : random_tensor(type, random));
  }
  return inputs;
}

}  // namespace

std::vector<Tensor> Runner::run(const Model& model, const Probe& probe,
                                const Observer& observer) const {
  const ProgramOptions options{threads, static_cast<bool>(observer), probe.graph};
  Session session(std::make_shared<const Program>(model, backends, options));
  const std::vector<TensorView> inputs = views_of(probe.inputs);
  std::vector<Tensor> outputs;
  for (const TensorView& output : observer ? session.run(inputs, observer) : session.run(inputs)) {
    outputs.push_back(Tensor::copy_of(output));
  }
  return outputs;
}

Sample seeded_sample(const Model& model, int graph, const Runner& runner) {
  for (const Graph* reached : reachable_graphs(model, graph)) require_runnable(*reached);
  std::string first_failure;
  for (const Recipe& recipe : kRecipes) {
    try {
      Sample sample{{seeded_inputs(model.graphs[graph], recipe), graph}};
      sample.outputs = runner.run(model, sample.probe);
      return sample;
    } catch (const Error& error) {
      if (first_failure.empty()) first_failure = error.what();
    }
  }
  fail("the model does not run on seeded data, so it needs inputs from files: ", first_failure);
}

}  // namespace oned
