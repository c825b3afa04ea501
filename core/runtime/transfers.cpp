#include "core/runtime/transfers.h"

#include <algorithm>
#include <map>

#include "core/runtime/device.h"

namespace oned {
namespace {

class Upload : public Kernel {
 public:
  explicit Upload(const TensorType& type) : type_(type), bytes_(type.bytes()) {}

  std::string name() const override { return "upload"; }
  void run(const Operands& io, int64_t /*tile*/, std::byte* /*scratch*/) const override {
    io.device->queue.upload({type_, {io.inputs[0], bytes_}}, *io.device->outputs[0]);
  }

 private:
  const TensorType& type_;
  size_t bytes_;
};

class Download : public Kernel {
 public:
  explicit Download(const TensorType& type) : type_(type), bytes_(type.bytes()) {}

  std::string name() const override { return "download"; }
  void run(const Operands& io, int64_t /*tile*/, std::byte* /*scratch*/) const override {
    io.device->queue.download(*io.device->inputs[0], {type_, {io.outputs[0], bytes_}});
  }

 private:
  const TensorType& type_;
  size_t bytes_;
};

class Router {
 public:
  void add(Task task, Downloads downloads) {
    for (const Value*& input : task.claim.inputs) {
      if (input == nullptr) continue;
      if (task.device != nullptr) {
        input = bring_to_device(input, task);
      } else {
        bring_to_host(input);
      }
    }
    const std::vector<const Value*> results = task.results;
    if (task.device != nullptr) {
      for (const Value*& result : task.results) {
        away_[result] = {task.backend, task.device};
        result = add_twin(result, task.device);
      }
    }
    tasks.push_back(std::move(task));
    if (downloads != Downloads::kAll) return;
    for (const Value* result : results) bring_to_host(result);
  }

  void bring_to_host(const Value* value) {
    const auto home = away_.extract(value);
    if (!home) return;
    const auto& [backend, device] = home.mapped();
    tasks.push_back({.backend = backend,
                     .claim = {.inputs = {twins_.at({value, device})}},
                     .results = {value},
                     .variants = {std::make_shared<Download>(value->type)},
                     .kind = TaskKind::kDownload,
                     .device = device});
  }

  std::vector<Task> tasks;
  DeviceValues values;

 private:
  const Value* add_twin(const Value* value, const Device* device) {
    return twins_[{value, device}] =
               &values.emplace_back(ValueInfo{value->name, value->type, value->data});
  }

  const Value* bring_to_device(const Value* value, const Task& reader) {
    if (twins_.contains({value, reader.device})) return twins_[{value, reader.device}];
    const Value* twin = add_twin(value, reader.device);
    if (value->data) return twin;
    bring_to_host(value);
    tasks.push_back({.backend = reader.backend,
                     .claim = {.inputs = {value}},
                     .results = {twin},
                     .variants = {std::make_shared<Upload>(value->type)},
                     .kind = TaskKind::kUpload,
                     .device = reader.device});
    return twin;
  }

  std::map<std::pair<const Value*, const Device*>, const Value*> twins_;
  /// The values that the host does not have yet, with the backends that wrote them.
  std::map<const Value*, std::pair<std::string, const Device*>> away_;
};

}  // namespace

DeviceValues add_transfers(const Graph& graph, Downloads downloads, std::vector<Task>& tasks) {
  if (std::ranges::none_of(tasks, &Task::device)) return {};
  Router router;
  for (Task& task : tasks) router.add(std::move(task), downloads);
  for (const Value* output : graph.outputs()) router.bring_to_host(output);
  tasks = std::move(router.tasks);
  return std::move(router.values);
}

}  // namespace oned
