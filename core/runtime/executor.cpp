#include "core/runtime/executor.h"

#include <algorithm>
#include <utility>

namespace oned {

Executor::Executor(std::shared_ptr<const Plan> plan, Team& team,
                   std::shared_ptr<Workspace> workspace)
    : plan_(std::move(plan)),
      team_(team),
      workspace_(std::move(workspace)),
      steps_(plan_->tasks().size()),
      outputs_(plan_->graph().outputs().size()),
      spaces_(kFirstInput + plan_->graph().inputs().size()) {
  size_t scratch_bytes = 0;
  for (size_t index = 0; index < steps_.size(); ++index) {
    const Task& task = plan_->tasks()[index];
    if (task.variants.empty()) continue;
    link_host(task, steps_[index]);
    choose_variant(index, task.best_variant);
    if (task.device != nullptr) {
      link_device(task, steps_[index]);
      continue;
    }
    for (const auto& variant : task.variants) {
      scratch_bytes = std::max(scratch_bytes, variant->scratch_bytes());
      has_tiles_to_share_ |= variant->tiles() > 1 && team.threads() > 1;
    }
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Value& value = *plan_->graph().outputs()[i];
    outputs_[i] = {plan_->stage().routine().slot(plan_->origin(value)),
                   {.dims = value.shape().dims()}};
    link_input(outputs_[i].binding.data, &value);
  }
  workspace_->scratch.resize(team.threads());
  for (Buffer& scratch : workspace_->scratch) make_room(scratch, scratch_bytes);
  if (has_tiles_to_share_) {
    taken_ = std::vector<Counter>(steps_.size() * team.threads());
    finished_ = std::vector<Counter>(steps_.size());
  }
}

void Executor::link_host(const Task& task, Step& step) {
  if (task.reads_host()) step.inputs.resize(task.claim.inputs.size());
  if (task.writes_host()) step.outputs.resize(task.outputs().size());
  for (size_t i = 0; i < step.inputs.size(); ++i) link_input(step.inputs[i], task.claim.inputs[i]);
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    writes_.push_back({&step.outputs[i], plan_->memory().places.at(task.outputs()[i])});
  }
}

void Executor::link_device(const Task& task, Step& step) {
  const DeviceMemory& memory =
      *std::ranges::find(plan_->devices(), task.device, &DeviceMemory::device);
  DeviceWorkspace& there = workspace_->devices.try_emplace(task.device, *task.device).first->second;
  const auto link = [&](std::vector<DeviceBuffer*>& buffers, std::span<const Value* const> values) {
    buffers.resize(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == nullptr) continue;
      if (values[i]->data) {
        buffers[i] = memory.constants.at(values[i]).get();
      } else {
        device_links_.push_back({&buffers[i], &there, memory.buffer_of.at(values[i])});
      }
    }
  };
  if (!task.reads_host()) link(step.device_inputs, task.claim.inputs);
  if (!task.writes_host()) link(step.device_outputs, task.outputs());
  step.device.emplace(DeviceOperands{there.queue(), step.device_inputs, step.device_outputs});
  if (memory.scratch) device_links_.push_back({&step.device->scratch, &there, *memory.scratch});
}

void Executor::link_input(const std::byte*& pointer, const Value* value) {
  if (value == nullptr) return;
  if (value->data) {
    pointer = value->data->data();
  } else {
    reads_.push_back({&pointer, plan_->memory().places.at(value)});
  }
}

void Executor::choose_variant(size_t task, size_t variant) {
  Step& step = steps_[task];
  step.kernel = plan_->tasks()[task].variants.at(variant).get();
  step.tiles = step.kernel->tiles();
}

void Executor::move_space(int space, const std::byte* start) {
  spaces_moved_ |= spaces_[space] != start;
  spaces_[space] = const_cast<std::byte*>(start);  // No task's output lies in an input's space.
}

void Executor::relink() {
  for (const DeviceMemory& memory : plan_->devices()) {
    workspace_->devices.at(memory.device).make_room(memory.sizes);
  }
  for (const auto& [pointer, there, buffer] : device_links_) *pointer = there->buffer(buffer);

  move_space(kArena, make_room(workspace_->arena, plan_->memory().arena_bytes));
  if (!std::exchange(spaces_moved_, false)) return;
  for (const auto& [pointer, place] : reads_) *pointer = spaces_[place.space] + place.offset;
  for (const auto& [pointer, place] : writes_) *pointer = spaces_[place.space] + place.offset;
}

void Executor::bind(std::span<Binding> bindings, Buffer& results) {
  int space = kFirstInput;
  for (const Stage::Input& input : plan_->stage().inputs()) {
    move_space(space++, bindings[input.slot].data);
  }
  move_space(kResults, make_room(results, plan_->memory().result_bytes));
  relink();
  for (const auto& [slot, binding] : outputs_) bindings[slot] = binding;
}

void Executor::set_inputs(std::span<const TensorView> inputs) {
  assert(plan_->next() == nullptr && plan_->call() == nullptr);
  for (int i = 0; i < std::ssize(plan_->graph().inputs()); ++i) {
    const Value& port = plan_->original(*plan_->graph().inputs()[i]);
    move_space(kFirstInput + i,
               port.is_variable ? workspace_->state.tensor(port).data() : inputs[i].bytes());
  }
  relink();
}

TensorView Executor::view(const Value& value) const {
  if (value.data) return value.view();
  const auto [space, offset] = plan_->memory().places.at(&value);
  return {value.type, {spaces_[space] + offset, static_cast<size_t>(value.type.bytes())}};
}

std::vector<TensorView> Executor::outputs() const {
  std::vector<TensorView> views;
  for (const Value* output : plan_->graph().outputs()) views.push_back(view(*output));
  return views;
}

void Executor::run(size_t first, size_t end) {
  const auto wait_for_devices = [&] {
    for (const DeviceMemory& memory : plan_->devices()) {
      workspace_->devices.at(memory.device).queue().finish();
    }
  };
  try {
    run_tasks(first, end);
  } catch (...) {
    timeline_.clear();
    wait_for_devices();  // Their buffers may be freed next.
    throw;
  }
  wait_for_devices();
}

Timeline Executor::run_traced() {
  timeline_.resize(team_.threads());
  for (std::vector<TaskSpan>& spans : timeline_) spans.reserve(steps_.size());
  run(0, steps_.size());
  return std::exchange(timeline_, {});
}

Operands Executor::operands(const Step& step) const {
  return {step.inputs, step.outputs, &workspace_->state, step.device ? &*step.device : nullptr};
}

/// `work` returns how many tiles it ran.
template <class Work>
int64_t Executor::traced(size_t task, int thread, const Work& work) {
  if (timeline_.empty()) return work();
  const auto start = std::chrono::steady_clock::now();
  const int64_t done = work();
  if (done == 0) return 0;
  if (steps_[task].device) steps_[task].device->queue.finish();
  timeline_[thread].push_back({task, start, std::chrono::steady_clock::now()});
  return done;
}

void Executor::run_whole(size_t task, int thread) {
  traced(task, thread, [&] {
    const Step& step = steps_[task];
    const Operands io = operands(step);
    std::byte* scratch = workspace_->scratch[thread].data();
    for (int64_t tile = 0; tile < step.tiles; ++tile) step.kernel->run(io, tile, scratch);
    return step.tiles;
  });
}

void Executor::reset_tiles(size_t first, size_t end) {
  const size_t threads = team_.threads();
  for (size_t i = first * threads; i < end * threads; ++i) {
    taken_[i].value.store(0, std::memory_order_relaxed);
  }
  for (size_t i = first; i < end; ++i) finished_[i].value.store(0, std::memory_order_relaxed);
}

bool Executor::help_with(size_t task, int thread) {
  const int64_t done = traced(task, thread, [&] { return take_tiles(task, thread); });
  return done > 0 && finished_[task].value.fetch_add(done) + done == steps_[task].tiles;
}

/// Each thread has a share of consecutive tiles, so that it tends to read what it wrote in the task
/// before. After its own it helps with the others'.
int64_t Executor::take_tiles(size_t task, int thread) {
  const Step& step = steps_[task];
  const Operands io = operands(step);
  const int threads = team_.threads();
  int64_t done = 0;
  for (int turn = 0; turn < threads; ++turn) {
    const int owner = (thread + turn) % threads;
    const int64_t start = divide_up(step.tiles * owner, threads);
    const int64_t count = divide_up(step.tiles * (owner + 1), threads) - start;
    std::atomic<int64_t>& taken = taken_[task * threads + owner].value;
    while (taken.load(std::memory_order_relaxed) < count) {
      const int64_t index = taken.fetch_add(1, std::memory_order_relaxed);
      if (index >= count) break;
      step.kernel->run(io, start + index, workspace_->scratch[thread].data());
      ++done;
    }
  }
  return done;
}

}  // namespace oned
