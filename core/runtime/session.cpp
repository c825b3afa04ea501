#include "core/runtime/session.h"

#include <algorithm>
#include <chrono>
#include <limits>

#include "core/runtime/linear_executor.h"

namespace oned {
namespace {

/// Each task's milliseconds in one run.
std::vector<double> timed_run(LinearExecutor& executor, std::span<const TensorView> inputs) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times(executor.plan().tasks().size());
  executor.set_inputs(inputs);
  for (size_t task = 0; task < times.size(); ++task) {
    const Clock::time_point start = Clock::now();
    executor.run(task, task + 1);
    times[task] = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  }
  return times;
}

double median(std::vector<double> samples) {
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  return *middle;
}

}  // namespace

Session::Session(std::shared_ptr<const Program> program)
    : program_(std::move(program)), pool_(program_->options().threads) {}

Session::~Session() = default;

void Session::load(std::span<const TensorView> inputs) {
  if (executor_ && executor_->plan().fits(inputs)) return;
  std::shared_ptr<const Plan> plan = program_->plan_for(inputs);
  executor_.reset();  // So that both arenas never exist at once.
  executor_ = std::make_unique<LinearExecutor>(std::move(plan), pool_);
}

std::span<const TensorView> Session::run(std::span<const TensorView> inputs) {
  load(inputs);
  executor_->set_inputs(inputs);
  executor_->run(0, executor_->plan().tasks().size());
  return executor_->outputs();
}

std::span<const TensorView> Session::run(std::span<const TensorView> inputs,
                                         const Observer& observer) {
  assert(program_->options().observable);
  load(inputs);
  executor_->set_inputs(inputs);
  const Plan& plan = executor_->plan();
  const auto show = [&](const Value& it) { observer(plan.original(it), executor_->view(it)); };
  for (const Value* input : plan.graph().inputs()) show(*input);
  for (const Value& value : plan.graph().values()) {
    const bool was_folded = value.data && plan.original(value).producer() != nullptr;
    if (was_folded) show(value);
  }
  for (size_t task = 0; task < plan.tasks().size(); ++task) {
    executor_->run(task, task + 1);
    for (const Value* output : plan.tasks()[task].outputs()) show(*output);
  }
  return executor_->outputs();
}

void Session::tune(std::span<const TensorView> inputs) {
  constexpr int kRounds = 7;
  load(inputs);
  const std::span<const Task> tasks = executor_->plan().tasks();
  size_t most = 0;
  std::vector<std::vector<std::vector<double>>> samples;  // By task, variant and round.
  for (const Task& task : tasks) {
    most = std::max(most, samples.emplace_back(task.variants.size()).size());
  }
  if (most < 2) return;
  for (size_t turn = 0; turn < kRounds * most; ++turn) {
    for (size_t task = 0; task < tasks.size(); ++task) {
      if (!samples[task].empty()) executor_->choose_variant(task, turn % samples[task].size());
    }
    const std::vector<double> times = timed_run(*executor_, inputs);
    for (size_t task = 0; task < tasks.size(); ++task) {
      if (!samples[task].empty()) samples[task][turn % samples[task].size()].push_back(times[task]);
    }
  }
  for (size_t task = 0; task < tasks.size(); ++task) {
    if (samples[task].empty()) continue;
    const auto fastest = std::ranges::min_element(samples[task], {}, median);
    executor_->choose_variant(task, fastest - samples[task].begin());
  }
}

std::vector<TaskTime> Session::time_tasks(std::span<const TensorView> inputs, int runs) {
  assert(runs > 0);
  load(inputs);
  const std::span<const Task> tasks = executor_->plan().tasks();
  std::vector<std::vector<double>> samples(tasks.size());
  for (int run = 0; run < runs; ++run) {
    const std::vector<double> times = timed_run(*executor_, inputs);
    for (size_t task = 0; task < tasks.size(); ++task) samples[task].push_back(times[task]);
  }
  std::vector<TaskTime> report;
  for (size_t task = 0; task < tasks.size(); ++task) {
    std::vector<std::string_view> types;
    for (const Node* node : tasks[task].claim.nodes) types.push_back(node->op.name());
    const Kernel* kernel = executor_->kernel(task);
    report.push_back({std::string(tasks[task].last_node().name()), join(types, "+"),
                      tasks[task].backend, kernel != nullptr ? kernel->name() : "none",
                      kernel != nullptr ? median(samples[task]) : 0});
  }
  return report;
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
