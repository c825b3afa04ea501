#include "core/runtime/session.h"

#include <algorithm>
#include <utility>

#include "core/runtime/executor.h"
#include "core/runtime/interpreter.h"

namespace oned {
namespace {

bool lies_in(const std::byte* address, std::span<const std::byte> bytes) {
  return !std::less()(address, bytes.data()) && std::less()(address, bytes.data() + bytes.size());
}

const std::byte* copy_to(Buffer& buffer, std::span<const std::byte> bytes) {
  std::ranges::copy(bytes, make_room(buffer, bytes.size()));
  return buffer.data();
}

}  // namespace

Session::Session(const std::shared_ptr<const Program>& program)
    : Session(program, std::make_unique<ThreadPool>(program->options().threads)) {}

Session::Session(std::shared_ptr<const Program> program, std::unique_ptr<Team> team)
    : program_(std::move(program)),
      team_(std::move(team)),
      interpreter_(std::make_unique<Interpreter>(*program_, *team_)),
      graph_(&program_->graph()) {}

Session::~Session() = default;

void Session::select(int graph) {
  interpreter_->select(graph);
  graph_ = &program_->model().graphs[graph];
}

void Session::bind_inputs(std::span<const TensorView> inputs) {
  check_inputs(*graph_, inputs);
  inputs_.resize(inputs.size());
  if (input_copies_.size() < inputs.size()) input_copies_.resize(inputs.size());
  std::vector<Tensor> strings;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::byte* data = inputs[i].bytes();
    if (std::ranges::any_of(outputs_, [&](const auto& out) { return lies_in(data, out.span()); })) {
      data = inputs[i].dtype() == DType::kString
                 ? strings.emplace_back(Tensor::copy_of(inputs[i])).data.data()
                 : copy_to(input_copies_[i], inputs[i].span());
    }
    inputs_[i] = {data, inputs[i].dims()};
  }
  string_copies_ = std::move(strings);
}

void Session::set_outputs(std::span<const Binding> results) {
  outputs_.clear();
  if (output_types_.size() < results.size()) {
    output_types_.resize(results.size());
    output_copies_.resize(results.size());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    // Assigned piece by piece, which keeps the vectors' memory.
    static const Shape kScalar;
    TensorType& type = output_types_[i];
    type.dtype = graph_->outputs()[i]->dtype();
    type.quantization = graph_->outputs()[i]->type.quantization;
    type.shape = kScalar;
    for (const int64_t size : results[i].dims) type.shape.push_back(size);

    std::span<const std::byte> bytes(results[i].data, type.bytes());
    for (size_t input = 0; input < inputs_.size(); ++input) {
      const auto& [data, dims] = inputs_[input];
      const size_t size = byte_size(graph_->inputs()[input]->dtype(), dims.product());
      if (!lies_in(bytes.data(), {data, size})) continue;
      bytes = {copy_to(output_copies_[i], bytes), bytes.size()};
    }
    outputs_.emplace_back(type, bytes);
  }
}

std::span<const TensorView> Session::run_watched(std::span<const TensorView> inputs,
                                                 const Watcher& watcher) {
  bind_inputs(inputs);
  set_outputs(interpreter_->run(inputs_, watcher));
  return outputs_;
}

std::span<const TensorView> Session::run(std::span<const TensorView> inputs) {
  return run_watched(inputs, {});
}

std::span<const TensorView> Session::run(std::span<const TensorView> inputs,
                                         const Observer& observer) {
  assert(program_->options().observable);
  const auto run_segment = [&](Executor& executor) {
    const Plan& plan = executor.plan();
    const auto show = [&](const Value& it) { observer(plan.original(it), executor.view(it)); };
    for (const Value& value : plan.graph().values()) {
      const bool was_folded = value.data && !plan.origin(value).data &&
                              std::ranges::count(plan.graph().inputs(), &value) == 0;
      if (was_folded) show(value);
    }
    for (size_t task = 0; task < plan.tasks().size(); ++task) {
      executor.run(task, task + 1);
      if (!plan.tasks()[task].writes_host()) continue;
      for (const Value* output : plan.tasks()[task].outputs()) show(*output);
    }
  };
  return run_watched(inputs, {run_segment, observer});
}

void Session::reset() {
  interpreter_->workspace().state = {};
  interpreter_->workspace().must_stop = false;
}

State& Session::state() { return interpreter_->workspace().state; }

size_t Session::buffer_bytes() const {
  const Workspace& workspace = interpreter_->workspace();
  size_t bytes = workspace.arena.size();
  for (const Buffer& scratch : workspace.scratch) bytes += scratch.size();
  return bytes;
}

void Session::cancel() { interpreter_->workspace().must_stop = true; }

WatchedRun Session::trial(std::span<const TensorView> inputs) {
  bind_inputs(inputs);
  return [this](const Watcher& watcher) {
    State& state = interpreter_->workspace().state;
    State before = std::exchange(state, State(state));
    try {
      interpreter_->run(inputs_, watcher);
    } catch (...) {
      state = std::move(before);
      throw;
    }
    state = std::move(before);
  };
}

Tuning Session::tune(std::span<const TensorView> inputs) { return tune_variants(trial(inputs)); }

std::vector<TaskTime> Session::time_tasks(std::span<const TensorView> inputs, int runs) {
  assert(runs > 0);
  return median_task_times(trial(inputs), runs);
}

std::vector<TensorView> views_of(std::span<const Tensor> tensors) {
  std::vector<TensorView> views;
  for (const Tensor& tensor : tensors) views.push_back(tensor.view());
  return views;
}

std::vector<Tensor> run_model(const Model& model, std::span<const Tensor> inputs,
                              const Backends& backends, int threads) {
  Session session(std::make_shared<Program>(model, backends, ProgramOptions{.threads = threads}));
  std::vector<Tensor> outputs;
  for (const TensorView& output : session.run(views_of(inputs))) {
    outputs.push_back(Tensor::copy_of(output));
  }
  return outputs;
}

std::vector<Tensor> random_inputs(const Graph& graph, uint64_t seed, int64_t unknown_size) {
  Random random(seed);
  std::vector<Tensor> inputs;
  for (const Value* port : graph.inputs()) {
    require(port->shape().has_rank(), "input '", port->name, "' has no known rank");
    Dims dims;
    for (const Dim& dim : port->shape()) dims.push_back(dim.value_or(unknown_size));
    inputs.push_back(random_tensor({port->dtype(), Shape(dims), port->type.quantization}, random));
  }
  return inputs;
}

}  // namespace oned
