#include "client/nnfw/prepared_model.h"

#include "core/base/cores.h"
#include "core/base/file.h"
#include "core/ir/verifier.h"
#include "core/ops/call_graph.h"
#include "core/pipeline/run_pictures.h"
#include "core/pipeline/scheduling.h"
#include "core/runtime/pinning.h"

namespace oned::nnfw {
namespace {

/// A size that differs from the file's is left open, so that it can change again at no cost.
bool open_sizes(Value& input, const Shape& wanted) {
  Shape& shape = input.type.shape;
  if (!shape.conflicts_with(wanted)) return false;
  if (shape.rank() != wanted.rank()) shape = Shape::unknown(wanted.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis].conflicts_with(wanted[axis])) shape[axis] = Dim::unknown();
  }
  return true;
}

void omit(Graph& graph, const Value& input) {
  for (const Use use : std::vector(input.uses().begin(), input.uses().end())) {
    require(use.node != nullptr, "input '", input.name,
            "' is an output too, so it is not optional");
    graph.set_use(use, nullptr);
    with_context(concat("input '", input.name, "' is not optional"),
                 [&] { infer_shapes(*use.node, Hints::kKeep); });
  }
}

LoadedModel fitted(const LoadedModel& original, const Interfaces& interfaces,
                   std::set<std::pair<int, size_t>>& omitted) {
  LoadedModel copy = {original.model.clone(), original.settings, original.is_precompiled};
  for (const auto& [index, interface] : interfaces) {
    Graph& graph = copy.model.graphs[index];
    bool is_resized = false;
    for (size_t i = 0; i < interface.inputs.size(); ++i) {
      is_resized |= open_sizes(*graph.inputs()[i], interface.inputs[i].type.shape);
      if (!interface.inputs[i].is_omitted()) continue;
      omit(graph, *graph.inputs()[i]);
      omitted.emplace(index, i);
    }
    if (!is_resized) continue;
    with_context("the model cannot take these shapes", [&] {
      propagate_shapes(graph);
      widen_across_calls(copy.model);
    });
  }
  return copy;
}

}  // namespace

Interface::Interface(const Graph& graph) {
  for (const Value* input : graph.inputs()) {
    Shape& shape = inputs.emplace_back(input->type).type.shape;
    Shape known;
    for (const Dim& dim : shape) known.push_back(dim.value_or(1));
    shape = known;
  }
  for (const Value* output : graph.outputs()) outputs.emplace_back(output->type);
}

std::optional<std::string> PreparedModel::LocalTimes::replace_times(const TimeFiles& files,
                                                                    OldTimes old) {
  std::optional<std::string> aside = store_.replace(seen_, files, old);
  if (aside) seen_ = files;
  return aside;
}

PreparedModel::PreparedModel(const LoadedModel& original, const Interfaces& interfaces,
                             const std::string& signature, const Recipe& recipe, Reporter& reporter)
    : workspace_(recipe.workspace),
      reporter_(reporter),
      step_{.command = "infer",
            .options = signature.empty() ? Options() : Options{{"signature", signature}},
            .threads = available_cores(),
            .environment = recipe.settings},
      model_(step_, recipe.name, fitted(original, interfaces, omitted_), recipe.backends,
             reporter) {
  if (model_.settings.use_scheduler || recipe.may_record_times) step_.host = &times_;
  model_.require_runnable();
  std::vector<Tensor> seeded;
  Random random(1);
  for (const Port& input : interfaces.at(model_.entry.index).inputs) {
    const bool is_read = model_.settings.records_times;
    seeded.push_back(is_read ? random_tensor(input.type, random)
                             : Tensor{input.type, Buffer(input.type.bytes()).freeze()});
  }
  const std::shared_ptr program = model_.compile(views_of(seeded));
  session_.emplace(program);
  // Plans for other sizes, and those that depend on data, are made when they first run.
  if (std::ranges::all_of(model_.entry.graph->values(),
                          [](const Value& it) { return it.shape().is_static(); })) {
    program->plan_for(views_of(seeded));
  }
  if (workspace_.draws_graph) write_file(workspace_.folder / "graph.dot", placement_dot(model_));
}

bool PreparedModel::suits(int graph, const Interface& interface) const {
  const std::span<Value* const> inputs = model_.loaded.model.graphs[graph].inputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = interface.inputs[i];
    if (inputs[i]->shape().conflicts_with(port.type.shape) ||
        port.is_omitted() != omitted_.contains({graph, i})) {
      return false;
    }
  }
  return true;
}

void PreparedModel::infer_outputs(int graph, Interface& interface) const {
  Graph pinned = model_.loaded.model.graphs[graph].clone();
  const bool was_resized = std::ranges::any_of(
      pinned.inputs(), [](const Value* it) { return !it->shape().is_static(); });
  for (size_t i = 0; i < interface.inputs.size(); ++i)
    pinned.inputs()[i]->type.shape = interface.inputs[i].type.shape;
  try {
    if (was_resized) propagate_shapes(pinned);
  } catch (const Error&) {
    return;  // The caller may set other shapes before it runs, and else the run says what is wrong.
  }
  for (size_t i = 0; i < interface.outputs.size(); ++i)
    interface.outputs[i].type.shape = pinned.outputs()[i]->shape();
}

std::span<const TensorView> PreparedModel::run(int graph, std::span<const TensorView> inputs,
                                               RunExtras extras) {
  session_->select(graph);
  if (extras.records_times) {
    require(graph == model_.entry.index,
            "times are recorded only for the signature that was prepared");
    record_times(model_, inputs, step_, reporter_);
  }
  if (extras.records_ranges) {
    if (!recorder_) recorder_.emplace(model_.loaded.model, model_.available, workspace_.folder);
    recorder_->record(graph, inputs);
  }
  if (!extras.traces) return session_->run(inputs);
  const bool is_named = !workspace_.trace_file.empty();
  return run_traced(*session_, inputs,
                    is_named ? workspace_.trace_file : workspace_.folder / "trace.chrome.json");
}

}  // namespace oned::nnfw
