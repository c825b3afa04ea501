#include "core/runtime/plan.h"

#include <algorithm>

#include "core/runtime/task_selector.h"

namespace oned {
namespace {

void upload_constants(const Task& task, DeviceQueue& queue, WeightCache& weights,
                      DeviceMemory& memory) {
  for (const Value* input : task.claim.inputs) {
    if (input == nullptr || !input->data || memory.constants.contains(input)) continue;
    const auto upload = [&] {
      std::shared_ptr<DeviceBuffer> buffer =
          task.device->allocate(task.device->bytes_for(input->type));
      queue.upload(input->view(), *buffer);
      queue.finish();
      return buffer;
    };
    const std::string layout = concat("constant on ", task.backend, ' ', input->type);
    memory.constants.emplace(input, weights.get_as<DeviceBuffer>(*input->data, layout, upload));
  }
}

}  // namespace

Plan::Plan(const Stage& stage, Segment segment, Stage* next, const Backends& backends,
           const PlanOptions& options, const Preparation& preparation)
    : stage_(stage), segment_(std::move(segment)), next_(next) {
  TaskSelector selector(backends, options.fusion, segment_.probed, segment_.supplied);
  Placement placement;
  if (options.placer != nullptr) {
    placement = options.placer->place(
        {graph(), backends, [&](const Node& node) { return original(node); },
         [&](const Backends::Entry& it, const Node& node) { return selector.can_run(it, node); }});
  }
  const bool ends_the_run = stage.routine().is_entry() && next == nullptr && call() == nullptr;
  const Downloads downloads =
      options.purpose == Purpose::kObserving ? Downloads::kAll : Downloads::kWhenNeeded;
  // Each attempt that fails takes some operators away from a backend, so this ends.
  do {
    tasks_ = selector.select(graph(), placement);
    device_values_ = add_transfers(graph(), downloads, tasks_);
    order_ = options.allows_reordering ? TaskOrder::by_dependence(tasks_)
                                       : TaskOrder::serial(tasks_.size());
    memory_ = plan_memory(graph(), tasks_, order_, ends_the_run ? Space::kArena : Space::kResults);
    if (options.purpose == Purpose::kSizing) return;
  } while (!prepare_tasks(preparation, selector) || !fits_devices(selector));
  if (options.tuning == nullptr) return;
  for (Task& task : tasks_) task.best_variant = tuned_variant(task, *options.tuning);
}

bool Plan::prepare_tasks(const Preparation& preparation, TaskSelector& selector) {
  devices_.clear();
  std::unordered_map<const Device*, std::unique_ptr<DeviceQueue>> queues;
  bool all_succeeded = true;
  for (Task& task : tasks_) {
    if (!task.claim.prepare || memory_.needless.contains(&task.last_node())) continue;
    try {
      task.variants = task.claim.prepare(preparation);
      if (task.device == nullptr) continue;
      if (!queues.contains(task.device)) {
        queues.emplace(task.device, task.device->open_queue());
        devices_.push_back({task.device});
      }
      upload_constants(task, *queues[task.device], preparation.weights,
                       *std::ranges::find(devices_, task.device, &DeviceMemory::device));
    } catch (const Error& error) {
      selector.refuse(task, error.what());
      all_succeeded = false;
    }
  }
  return all_succeeded;
}

/// Sessions own the buffers, so this is a trial, while there is still time to fall back.
bool Plan::fits_devices(TaskSelector& selector) {
  for (DeviceMemory& memory : devices_) {
    plan_buffers(tasks_, order_, memory);
    std::vector<std::unique_ptr<DeviceBuffer>> buffers;
    buffers.reserve(memory.sizes.size());
    try {
      for (const int64_t bytes : memory.sizes) buffers.push_back(memory.device->allocate(bytes));
    } catch (const Error& error) {
      const auto need = [&](const Task& task) {
        const bool computes = task.device == memory.device && task.kind == TaskKind::kOperators;
        return computes ? largest_buffer(task) : -1;
      };
      const int64_t too_much =
          std::min(memory.sizes[buffers.size()], need(*std::ranges::max_element(tasks_, {}, need)));
      for (const Task& task : tasks_) {
        if (need(task) >= too_much) selector.refuse(task, error.what());
      }
      return false;
    }
  }
  return true;
}

}  // namespace oned
