#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "core/pipeline/served_description.h"
#include "server/serving/dispatcher.h"

namespace oned {

class Backends;
class WorkerPool;

/// A served model that is open and warm. Thread-safe.
class ModelHost {
 public:
  /// The model's variables, for one sequence. It must not outlive its host.
  struct Memory {
    virtual ~Memory() = default;
  };
  /// Sees the outputs, which last only for the call.
  using Receiver = std::function<void(std::span<const TensorView> outputs)>;

  virtual ~ModelHost() = default;

  virtual std::unique_ptr<Memory> new_memory() = 0;
  /// Without a `memory`, it starts from the initial state.
  virtual void run(std::span<const TensorView> inputs, Memory* memory, Duty duty,
                   const Receiver& receive) = 0;

  virtual size_t bytes() const = 0;
  /// Whether it takes one run at a time.
  virtual bool is_serial() const { return false; }
  /// Whether it will never run again, and has to be opened anew.
  virtual bool is_broken() const { return false; }
};

struct HostParts {
  Dispatcher& pool;
  /// See BackendOptions.
  std::filesystem::path cache_folder;
};

/// Opens a folder that the step "model-load" has filled, in this process.
std::unique_ptr<ModelHost> open_here(const std::filesystem::path& folder,
                                     const ServedDescription& description, const Backends& backends,
                                     const HostParts& parts);
/// The same in a runner: a worker process, whose crash harms nothing else.
std::unique_ptr<ModelHost> open_apart(const std::filesystem::path& folder,
                                      const ServedDescription& description,
                                      const WorkerPool& workers, const HostParts& parts);

}  // namespace oned
