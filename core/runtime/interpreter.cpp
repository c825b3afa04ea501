#include "core/runtime/interpreter.h"

#include <algorithm>
#include <array>

#include "core/ops/control_flow.h"
#include "core/ops/resources.h"
#include "core/ops/strided_offset.h"
#include "core/runtime/dataflow_executor.h"
#include "core/runtime/linear_executor.h"

namespace oned {
namespace {

/// What a session keeps for a stage.
struct Station {
  PlanCache<std::unique_ptr<Executor>> executors;
  Buffer results;
};

size_t bytes_of(const Value& value, const Dims& dims) {
  return byte_size(value.dtype(), dims.product());
}

Binding copy_to(Buffer& buffer, const Value& value, const Binding& source) {
  const size_t bytes = bytes_of(value, source.dims);
  std::copy_n(source.data, bytes, make_room(buffer, bytes));
  return {buffer.data(), source.dims};
}

/// DYNAMIC_UPDATE_SLICE on a loop's variable, which moves into `buffer` first unless it lies there.
void patch(Buffer& buffer, const Value& value, Binding& variable, const Binding& update,
           const Binding& start, DType start_type) {
  const Dims dims = variable.dims, strides = dims.strides();
  require(
      std::ranges::equal(update.dims, dims, std::less_equal()) && start.dims == Dims{dims.size()},
      "update ", update.dims, " does not fit ", dims);
  if (variable.data != buffer.data()) variable = copy_to(buffer, value, variable);
  int64_t first = 0;
  for (int axis = 0; axis < dims.size(); ++axis) {
    const int64_t wanted = start_type == DType::kInt32
                               ? reinterpret_cast<const int32_t*>(start.data)[axis]
                               : reinterpret_cast<const int64_t*>(start.data)[axis];
    first += std::clamp<int64_t>(wanted, 0, dims[axis] - update.dims[axis]) * strides[axis];
  }
  const int64_t size = element_size(value.dtype()),
                row = dims.empty() ? size : update.dims.back() * size;
  StridedOffset rows(update.dims.first(std::max(dims.size() - 1, 0)), strides, first);
  for (size_t at = 0, end = bytes_of(value, update.dims); at < end; at += row)
    std::copy_n(update.data + at, row, buffer.data() + rows.next() * size);
}

bool holds(const Binding& condition) {
  require(condition.dims.product() == 1, "its condition has shape ", condition.dims);
  return *condition.data != std::byte{0};
}

}  // namespace

/// A call in a frame, with the frames of its subgraphs.
struct Interpreter::Call {
  const Node& node;
  std::vector<int> inputs;
  std::vector<int> outputs;
  /// Two for each output, so that an iteration can write one while it reads the other.
  std::vector<std::array<Buffer, 2>> copies;
  std::array<std::unique_ptr<Frame>, 2> callees;
};

/// A routine's values in this session. There is no recursion, so one frame serves all its runs.
struct Interpreter::Frame {
  explicit Frame(Program::Start start)
      : routine(start.routine),
        first_stage(start.stage),
        bindings(routine.new_bindings()),
        inputs(routine.slots(routine.graph().inputs())),
        outputs(routine.slots(routine.graph().outputs())) {
    for (const Value& value : routine.graph().values()) {
      if (value.is_variable && value.producer() == nullptr) variables.push_back(&value);
    }
  }

  StagedRoutine& routine;
  Stage& first_stage;
  std::vector<Binding> bindings;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<const Value*> variables;
  /// By the stage's number.
  std::deque<Station> stations;
  std::map<const Node*, Call> calls;
};

Interpreter::Interpreter(const Program& program, Team& team) : program_(program), team_(team) {
  select(program.options().entry);
}

Interpreter::~Interpreter() = default;

void Interpreter::select(int graph) {
  std::unique_ptr<Frame>& frame = entries_[graph];
  if (!frame) frame = std::make_unique<Frame>(program_.entry(graph));
  entry_ = frame.get();
}

std::span<const Binding> Interpreter::run(std::span<const Binding> inputs, const Watcher& watcher) {
  watcher_ = &watcher;
  workspace_->state.forget_texts();
  workspace_->state.rounds_once =
      std::ranges::count(program_.model().metadata, kRoundsOnceEntry, &Metadata::name) > 0;
  for (size_t i = 0; i < inputs.size(); ++i) entry_->bindings[entry_->inputs[i]] = inputs[i];
  run(*entry_);
  results_.clear();
  for (const int slot : entry_->outputs) results_.push_back(entry_->bindings[slot]);
  return results_;
}

void Interpreter::run(Frame& frame) {
  bind_variables(frame);
  if (watcher_->see) {
    for (const Value* input : frame.routine.graph().inputs()) show(frame, *input);
    for (const Value& value : frame.routine.graph().values()) {
      if (value.data && frame.routine.original(value).producer() != nullptr) show(frame, value);
    }
  }
  for (Stage* stage = &frame.first_stage; stage != nullptr;) {
    workspace_->throw_if_stopped();
    if (team_.is_called_away(0)) team_.give_way();
    const Plan& plan = run_segment(frame, *stage);
    if (plan.call() != nullptr) run_call(frame, *plan.call());
    stage = plan.next();
  }
}

void Interpreter::bind_variables(Frame& frame) {
  for (const Value* variable : frame.variables) {
    const std::span<std::byte> elements =
        workspace_->state.tensor(frame.routine.original(*variable));
    const int slot = frame.routine.slot(*variable);
    Binding& binding = frame.bindings[slot];
    const Dims dims = variable->shape().dims();
    if (std::ranges::count(frame.inputs, slot) > 0) {
      require(binding.dims == dims, "variable '", variable->name, "' has shape ", dims, ", not ",
              binding.dims);
      std::copy_n(binding.data, elements.size(), elements.data());
    }
    binding = {elements.data(), dims};
  }
}

const Plan& Interpreter::run_segment(Frame& frame, Stage& reached) {
  while (true) {
    Stage& stage = reached.current();
    while (std::ssize(frame.stations) <= stage.number()) frame.stations.emplace_back();
    Station& station = frame.stations[stage.number()];
    stage.make_key(frame.bindings, key_);
    std::unique_ptr<Executor>* found = station.executors.find(key_);
    if (found == nullptr) {
      const auto plan = program_.plan_for(frame.routine, stage, key_, frame.bindings);
      if (!plan) continue;
      found = &station.executors.insert(key_, make_executor(plan), plan->graph().nodes().size());
    }
    Executor& executor = **found;
    executor.bind(frame.bindings, station.results);
    if (watcher_->run_segment) {
      watcher_->run_segment(executor);
    } else {
      executor.run(0, executor.plan().tasks().size());
    }
    return executor.plan();
  }
}

std::unique_ptr<Executor> Interpreter::make_executor(std::shared_ptr<const Plan> plan) const {
  using enum DataflowExecutor::Overlap;
  const ExecutorKind kind = program_.options().executor;
  if (kind == ExecutorKind::kLinear) {
    return std::make_unique<LinearExecutor>(std::move(plan), team_, workspace_);
  }
  return std::make_unique<DataflowExecutor>(
      std::move(plan), team_, workspace_,
      kind == ExecutorKind::kParallel ? kSideBySide : kOneAtATime);
}

void Interpreter::run_call(Frame& frame, const Node& node) {
  if (!frame.calls.contains(&node)) {
    frame.calls.emplace(
        &node, Call{node, frame.routine.slots(node.inputs()), frame.routine.slots(node.outputs()),
                    decltype(Call::copies)(node.outputs().size())});
  }
  Call& call = frame.calls.at(&node);
  with_context(node, [&] {
    if (node.as<If>() != nullptr) return run_branch(frame, call);
    if (node.as<While>() != nullptr) return run_loop(frame, call);
    if (node.as<ReadVariable>() != nullptr) return read_variable(frame, call);
    const int graph = node.as<CallOnce>()->graph;
    if (workspace_->state.initialized.contains(graph)) return;
    invoke(call, 0, frame, {});
    workspace_->state.initialized.insert(graph);
  });
  if (!watcher_->see) return;
  for (const Value* output : node.outputs()) show(frame, *output);
}

Interpreter::Frame& Interpreter::invoke(Call& call, int which, const Frame& caller,
                                        std::span<const int> arguments) {
  std::unique_ptr<Frame>& callee = call.callees[which];
  if (!callee) callee = std::make_unique<Frame>(program_.callee(call.node, which));
  for (size_t i = 0; i < arguments.size(); ++i) {
    callee->bindings[callee->inputs[i]] = caller.bindings[arguments[i]];
  }
  run(*callee);
  return *callee;
}

void Interpreter::run_branch(Frame& frame, Call& call) {
  const int which = holds(frame.bindings[call.inputs[0]]) ? 0 : 1;
  const Frame& branch = invoke(call, which, frame, std::span(call.inputs).subspan(1));
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    frame.bindings[call.outputs[i]] =
        copy_to(call.copies[i][0], *call.node.output(i), branch.bindings[branch.outputs[i]]);
  }
}

/// The loop's outputs are its variables all along.
void Interpreter::run_loop(Frame& frame, Call& call) {
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const Value& input = *call.node.input(i);
    const Binding& start = frame.bindings[call.inputs[i]];
    frame.bindings[call.outputs[i]] =
        input.is_variable ? copy_to(call.copies[i][1], input, start) : start;
  }
  for (int side = 0;; side ^= 1) {
    const Frame& condition = invoke(call, 0, frame, call.outputs);
    if (!holds(condition.bindings[condition.outputs[0]])) return;
    Frame& body = invoke(call, 1, frame, call.outputs);
    size_t extra = call.outputs.size();
    for (const int i : body.routine.patched_variables()) {
      Binding& variable = frame.bindings[call.outputs[i]];
      patch(call.copies[i][0], *call.node.output(i), variable, body.bindings[body.outputs[extra]],
            body.bindings[body.outputs[extra + 1]],
            body.routine.graph().outputs()[extra + 1]->dtype());
      body.bindings[body.outputs[i]] = variable;
      extra += 2;
    }
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      const Binding& next = body.bindings[body.outputs[i]];
      Binding& variable = frame.bindings[call.outputs[i]];
      if (body.outputs[i] == body.inputs[i] && next.data == variable.data) continue;
      variable = copy_to(call.copies[i][side], *call.node.output(i), next);
    }
  }
}

void Interpreter::read_variable(Frame& frame, Call& call) {
  const Binding& handle = frame.bindings[call.inputs[0]];
  require(handle.dims.product() == 1, "its handle has shape ", handle.dims);
  const Value& output = *call.node.output();
  const State::Variable& variable = assigned_variable(
      workspace_->state, *reinterpret_cast<const int32_t*>(handle.data), output.dtype());
  std::byte* copy = make_room(call.copies[0][0], bytes_of(output, variable.dims));
  copy_variable(variable, workspace_->state, copy);
  frame.bindings[call.outputs[0]] = {copy, variable.dims};
}

void Interpreter::show(const Frame& frame, const Value& value) const {
  const auto& [data, dims] = frame.bindings[frame.routine.slot(value)];
  const TensorType type{value.dtype(), Shape(dims), value.type.quantization};
  watcher_->see(frame.routine.original(value), {type, {data, bytes_of(value, dims)}});
}

}  // namespace oned
