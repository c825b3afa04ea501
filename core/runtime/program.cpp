#include "core/runtime/program.h"

#include <algorithm>

#include "core/base/problem_list.h"
#include "core/ir/inference.h"
#include "core/ops/call_graph.h"
#include "core/ops/control_flow.h"
#include "core/runtime/plan.h"

namespace oned {
namespace {

/// The size at the first axis of the inputs that bears this symbol.
int64_t size_of_symbol(std::string_view symbol, const Graph& graph,
                       std::span<const TensorView> inputs) {
  for (size_t i = 0;; ++i) {
    const Shape& shape = graph.inputs()[i]->shape();
    const auto found = std::ranges::find(shape, symbol, &Dim::name);
    if (found != shape.end()) return inputs[i].type().shape[found - shape.begin()].value();
  }
}

void require_runnable(std::span<const Graph* const> graphs, const Backends& backends) {
  ProblemList blocked;
  for (const Graph* graph : graphs) {
    for (const Node& node : graph->nodes()) {
      const std::string reason = infer_outputs(node).unsupported;
      if (reason.empty() || backends.supplier_of(node) != nullptr) continue;
      blocked.add(node.op.name(), reason, node.name());
    }
  }
  require(blocked.empty(), "the model has unsupported operators:", blocked.lines());
}

/// For each input of the call's subgraphs, the constant that it always is, or null.
std::vector<const Value*> constant_arguments(const Model& model, const Node& call) {
  const std::span<Value* const> inputs = call.inputs().subspan(call.as<If>() ? 1 : 0);
  std::vector<const Value*> constants(inputs.size());
  const Graph* body = call.as<While>() ? &model.graphs[call.as<While>()->body] : nullptr;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool changes = body != nullptr && body->outputs()[i] != body->inputs()[i];
    if (inputs[i]->data && !changes) constants[i] = inputs[i];
  }
  return constants;
}

}  // namespace

void require_runnable(const Graph& graph) {
  require_runnable(graph, Backends(std::vector<Backends::Entry>()));
}

void require_runnable(const Graph& graph, const Backends& backends) {
  require_runnable(std::array{&graph}, backends);
}

void require_runnable(const Model& model, int entry, const Backends& backends) {
  require_runnable(reachable_graphs(model, entry), backends);
}

void check_inputs(const Graph& graph, std::span<const TensorView> inputs) {
  require(inputs.size() == graph.inputs().size(), "the model takes ", graph.inputs().size(),
          " inputs, but ", inputs.size(), " were given");
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& port = *graph.inputs()[i];
    const Shape& shape = inputs[i].type().shape;
    require(inputs[i].dtype() == port.dtype(), "input '", port.name, "' must be ", port.dtype(),
            ", but is ", inputs[i].dtype());
    require(!shape.conflicts_with(port.shape()), "input '", port.name, "' must have shape ",
            port.shape(), ", but has ", shape);
    for (int axis = 0; axis < port.shape().rank(); ++axis) {
      const std::string_view symbol = port.shape()[axis].name();
      if (symbol.empty()) continue;
      const int64_t size = size_of_symbol(symbol, graph, inputs);
      require(shape[axis].is(size), "input '", port.name, "' must have shape ", port.shape(),
              " with ", symbol, " = ", size, ", but has ", shape);
    }
  }
}

Program::Program(const Model& model, Backends backends, ProgramOptions options)
    : model_(model), backends_(std::move(backends)), options_(std::move(options)) {
  require(options_.threads >= 1, "at least one thread is needed");
  verify_calls(model);
  entry(options_.entry);
}

Program::~Program() = default;

size_t Program::derived_bytes() const {
  const std::lock_guard lock(mutex_);
  size_t bytes = weights_.bytes();
  for (const auto& [call, routine] : routines_) {
    if (!routine) continue;
    for (const Value& value : routine->graph().values()) {
      if (value.data && !routine->original(value).is_constant()) bytes += value.data->size();
    }
  }
  return bytes;
}

Program::Start Program::entry(int graph) const {
  require(0 <= graph && graph < std::ssize(model_.graphs), "subgraph ", graph, " does not exist");
  const std::lock_guard lock(mutex_);
  std::unique_ptr<StagedRoutine>& routine = routines_[{nullptr, graph}];
  if (!routine) {
    require_runnable(model_, graph, backends_);
    routine = std::make_unique<StagedRoutine>(model_.graphs[graph], purpose());
  }
  return {*routine, routine->first_stage()};
}

Program::Start Program::callee(const Node& call, int which) const {
  const int graph = called_graphs(call).at(which);
  const std::lock_guard lock(mutex_);
  std::unique_ptr<StagedRoutine>& routine = routines_[{&call, graph}];
  if (!routine) {
    routine =
        std::make_unique<StagedRoutine>(model_.graphs[graph], constant_arguments(model_, call),
                                        purpose(), call.as<While>() && which == 1);
  }
  return {*routine, routine->first_stage()};
}

std::shared_ptr<const Plan> Program::plan_for(StagedRoutine& routine, Stage& stage,
                                              const PlanKey& key,
                                              std::span<const Binding> bindings) const {
  const std::lock_guard lock(mutex_);
  if (&stage.current() != &stage) return nullptr;
  if (const auto* plan = stage.plans.find(key)) return *plan;
  Segment segment = cut_segment(stage, bindings, backends_);
  if (!segment.unmet.empty()) {
    routine.extend(stage, segment.unmet);
    return nullptr;
  }
  const bool is_last = std::ranges::count(segment.done, false) == 0;
  Stage* next = is_last ? nullptr : &routine.stage_at(segment.done);
  assert(is_last || segment.done != stage.done());
  const size_t operators = segment.graph.nodes().size();
  const PlanOptions options = {
      .purpose = purpose(),
      .fusion = options_.observable || options_.unfused ? Fusion::kForbidden : Fusion::kAllowed,
      .allows_reordering = options_.executor != ExecutorKind::kLinear,
      .placer = options_.placer.get(),
      .tuning = &options_.tuning};
  auto plan = std::make_shared<const Plan>(stage, std::move(segment), next, backends_, options,
                                           Preparation{options_.threads, weights_});
  if (options_.on_plan) options_.on_plan(*plan);
  return stage.plans.insert(key, std::move(plan), operators);
}

std::shared_ptr<const Plan> Program::plan_for(std::span<const TensorView> inputs) const {
  check_inputs(graph(), inputs);
  const auto [routine, first] = entry(options_.entry);
  std::vector<Binding> bindings = routine.new_bindings();
  for (const Value& value : routine.graph().values()) {
    if (value.is_variable) bindings[routine.slot(value)].dims = value.shape().dims();
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    bindings[routine.slot(*routine.graph().inputs()[i])] = {inputs[i].bytes(), inputs[i].dims()};
  }
  for (PlanKey key;;) {
    Stage& stage = first.current();
    stage.make_key(bindings, key);
    if (auto plan = plan_for(routine, stage, key, bindings)) return plan;
  }
}

}  // namespace oned
