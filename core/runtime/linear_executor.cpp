#include "core/runtime/linear_executor.h"

#include <algorithm>
#include <utility>

namespace oned {

LinearExecutor::LinearExecutor(std::shared_ptr<const Plan> plan, ThreadPool& pool,
                               std::shared_ptr<Workspace> workspace)
    : plan_(std::move(plan)),
      pool_(pool),
      workspace_(std::move(workspace)),
      steps_(plan_->tasks().size()),
      outputs_(plan_->graph().outputs().size()),
      spaces_(kFirstInput + plan_->graph().inputs().size()) {
  size_t scratch_bytes = 0;
  bool has_tiles_to_share = false;
  for (size_t index = 0; index < steps_.size(); ++index) {
    const Task& task = plan_->tasks()[index];
    if (task.variants.empty()) continue;
    Step& step = steps_[index];
    step.inputs.resize(task.claim.inputs.size());
    step.outputs.resize(task.outputs().size());
    for (size_t i = 0; i < step.inputs.size(); ++i)
      link_input(step.inputs[i], task.claim.inputs[i]);
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      writes_.push_back({&step.outputs[i], plan_->memory().places.at(task.outputs()[i])});
    }
    choose_variant(index, 0);
    for (const auto& variant : task.variants) {
      scratch_bytes = std::max(scratch_bytes, variant->scratch_bytes());
      has_tiles_to_share |= variant->tiles() > 1;
    }
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Value& value = *plan_->graph().outputs()[i];
    outputs_[i] = {plan_->stage().routine().slot(plan_->origin(value)),
                   {.dims = value.shape().dims()}};
    link_input(outputs_[i].binding.data, &value);
  }
  workspace_->scratch.resize(pool.threads());
  for (Buffer& scratch : workspace_->scratch) make_room(scratch, scratch_bytes);
  if (has_tiles_to_share && pool.threads() > 1) {
    taken_ = std::vector<Counter>(steps_.size() * pool.threads());
    finished_ = std::vector<Counter>(steps_.size());
  }
}

void LinearExecutor::link_input(const std::byte*& pointer, const Value* value) {
  if (value == nullptr) return;
  if (value->data) {
    pointer = value->data->data();
  } else {
    reads_.push_back({&pointer, plan_->memory().places.at(value)});
  }
}

void LinearExecutor::choose_variant(size_t task, size_t variant) {
  Step& step = steps_[task];
  step.kernel = plan_->tasks()[task].variants.at(variant).get();
  step.tiles = step.kernel->tiles();
}

void LinearExecutor::move_space(int space, const std::byte* start) {
  spaces_moved_ |= spaces_[space] != start;
  spaces_[space] = const_cast<std::byte*>(start);  // No task's output lies in an input's space.
}

void LinearExecutor::relink() {
  move_space(kArena, make_room(workspace_->arena, plan_->memory().arena_bytes));
  if (!std::exchange(spaces_moved_, false)) return;
  for (const auto& [pointer, place] : reads_) *pointer = spaces_[place.space] + place.offset;
  for (const auto& [pointer, place] : writes_) *pointer = spaces_[place.space] + place.offset;
}

void LinearExecutor::bind(std::span<Binding> bindings, Buffer& results) {
  int space = kFirstInput;
  for (const Stage::Input& input : plan_->stage().inputs()) {
    move_space(space++, bindings[input.slot].data);
  }
  move_space(kResults, make_room(results, plan_->memory().result_bytes));
  relink();
  for (const auto& [slot, binding] : outputs_) bindings[slot] = binding;
}

void LinearExecutor::set_inputs(std::span<const TensorView> inputs) {
  assert(plan_->next() == nullptr && plan_->call() == nullptr);
  for (int i = 0; i < std::ssize(plan_->graph().inputs()); ++i) {
    const Value& port = plan_->original(*plan_->graph().inputs()[i]);
    move_space(kFirstInput + i,
               port.is_variable ? workspace_->state.tensor(port).data() : inputs[i].bytes());
  }
  relink();
}

TensorView LinearExecutor::view(const Value& value) const {
  if (value.data) return value.view();
  const auto [space, offset] = plan_->memory().places.at(&value);
  return {value.type, {spaces_[space] + offset, static_cast<size_t>(value.type.bytes())}};
}

std::vector<TensorView> LinearExecutor::outputs() const {
  std::vector<TensorView> views;
  for (const Value* output : plan_->graph().outputs()) views.push_back(view(*output));
  return views;
}

void LinearExecutor::run_alone(size_t first, size_t end) {
  std::byte* scratch = workspace_->scratch[0].data();
  for (size_t task = first; task < end; ++task) {
    workspace_->throw_if_stopped();
    const Step& step = steps_[task];
    const Operands operands{step.inputs, step.outputs, &workspace_->state};
    for (int64_t tile = 0; tile < step.tiles; ++tile) step.kernel->run(operands, tile, scratch);
  }
}

void LinearExecutor::run(size_t first, size_t end) {
  if (taken_.empty()) return run_alone(first, end);
  const size_t threads = pool_.threads();
  for (size_t i = first * threads; i < end * threads; ++i) {
    taken_[i].value.store(0, std::memory_order_relaxed);
  }
  for (size_t i = first; i < end; ++i) finished_[i].value.store(0, std::memory_order_relaxed);
  failed_ = false;
  pool_.run([&](int thread) {
    try {
      work(first, end, thread);
    } catch (...) {
      failed_ = true;
      barrier_.notify();
      throw;
    }
  });
}

void LinearExecutor::work(size_t first, size_t end, int thread) {
  for (size_t task = first; task < end && !failed_; ++task) {
    workspace_->throw_if_stopped();
    const int64_t tiles = steps_[task].tiles;
    std::atomic<int64_t>& finished = finished_[task].value;
    // A lone tile stays with the caller, whose cache has what the last lone tile wrote.
    const int64_t done = tiles > 1 || thread == 0 ? take_tiles(task, thread) : 0;
    if (done > 0 && finished.fetch_add(done) + done == tiles) barrier_.notify();
    barrier_.wait_until([&] { return finished == tiles || failed_; });
  }
}

/// Each thread has a share of consecutive tiles, so that it tends to read what it wrote in the task
/// before. After its own it helps with the others'.
int64_t LinearExecutor::take_tiles(size_t task, int thread) {
  const Step& step = steps_[task];
  const Operands operands{step.inputs, step.outputs, &workspace_->state};
  const int threads = pool_.threads();
  int64_t done = 0;
  for (int turn = 0; turn < threads; ++turn) {
    const int owner = (thread + turn) % threads;
    const int64_t start = divide_up(step.tiles * owner, threads);
    const int64_t count = divide_up(step.tiles * (owner + 1), threads) - start;
    std::atomic<int64_t>& taken = taken_[task * threads + owner].value;
    while (taken.load(std::memory_order_relaxed) < count) {
      const int64_t index = taken.fetch_add(1, std::memory_order_relaxed);
      if (index >= count) break;
      step.kernel->run(operands, start + index, workspace_->scratch[thread].data());
      ++done;
    }
  }
  return done;
}

}  // namespace oned
