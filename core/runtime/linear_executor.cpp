#include "core/runtime/linear_executor.h"

#include <algorithm>

namespace oned {

LinearExecutor::LinearExecutor(std::shared_ptr<const Plan> plan, ThreadPool& pool)
    : plan_(std::move(plan)),
      pool_(pool),
      arena_(plan_->memory().arena_bytes),
      taken_(plan_->tasks().size() * pool.threads()),
      finished_(plan_->tasks().size()) {
  size_t scratch_bytes = 0;
  for (const Task& task : plan_->tasks()) {
    Step& step = steps_.emplace_back();
    for (const Value* input : task.claim.inputs) {
      step.inputs.push_back(input != nullptr ? view(*input).bytes() : nullptr);
    }
    for (const Value* output : task.outputs()) step.outputs.push_back(address(*output));
    if (!task.variants.empty()) choose_variant(steps_.size() - 1, 0);
    for (const auto& variant : task.variants) {
      scratch_bytes = std::max(scratch_bytes, variant->scratch_bytes());
    }
  }
  for (int thread = 0; thread < pool.threads(); ++thread) scratch_.emplace_back(scratch_bytes);
  for (const Value* output : plan_->graph().outputs()) outputs_.push_back(view(*output));
}

std::byte* LinearExecutor::address(const Value& value) const {
  return arena_.data() + plan_->memory().offsets.at(&value);
}

TensorView LinearExecutor::view(const Value& value) const {
  if (value.data) return value.view();
  return {value.type, {address(value), static_cast<size_t>(value.type.bytes())}};
}

void LinearExecutor::choose_variant(size_t task, size_t variant) {
  Step& step = steps_[task];
  step.kernel = plan_->tasks()[task].variants.at(variant).get();
  step.tiles = step.kernel->tiles();
}

void LinearExecutor::set_inputs(std::span<const TensorView> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& port = *plan_->graph().inputs()[i];
    assert(std::ssize(inputs[i].span()) == port.type.bytes());
    std::ranges::copy(inputs[i].span(), address(port));
  }
}

void LinearExecutor::run(size_t first, size_t end) {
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
    const int64_t tiles = steps_[task].tiles;
    std::atomic<int64_t>& finished = finished_[task].value;
    // A lone tile stays with the caller, whose cache has what the last lone tile wrote.
    const int64_t done = tiles > 1 || thread == 0 ? take_tiles(task, thread) : 0;
    if (done > 0 && (finished += done) == tiles) barrier_.notify();
    barrier_.wait_until([&] { return finished == tiles || failed_; });
  }
}

/// Each thread has a share of consecutive tiles, so that it tends to read what it wrote in the task
/// before. After its own it helps with the others'.
int64_t LinearExecutor::take_tiles(size_t task, int thread) {
  const Step& step = steps_[task];
  const Operands operands{step.inputs, step.outputs};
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
      step.kernel->run(operands, start + index, scratch_[thread].data());
      ++done;
    }
  }
  return done;
}

}  // namespace oned
