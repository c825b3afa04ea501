#include <malloc.h>

#include "core/formats/npy.h"
#include "core/ir/state.h"
#include "core/pipeline/run_options.h"
#include "core/runtime/session.h"
#include "server/log.h"
#include "server/serving/model_host.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

/// Its user has seen these lines when the model was loaded.
struct QuietReporter : Reporter {
  void log(Severity /*severity*/, std::string_view line) override {
    write_log(Severity::kDetail, line);
  }
};

/// glibc keeps what a model has freed, in the arena of each thread that ever ran it.
struct HeapTrimmer {
  ~HeapTrimmer() { malloc_trim(0); }
};

size_t constant_bytes(const Model& model) {
  std::map<const std::byte*, size_t> sizes;
  for (const Graph& graph : model.graphs) {
    for (const Value& value : graph.values()) {
      if (value.data) sizes[value.data->data()] = value.data->size();
    }
  }
  size_t sum = 0;
  for (const auto& [start, size] : sizes) sum += size;
  return sum;
}

class LocalHost final : public ModelHost {
 public:
  LocalHost(const fs::path& folder, const ServedDescription& description, const Backends& backends,
            const HostParts& parts)
      : pool_(parts.pool),
        step_{.command = "model-load",
              .options = description.options,
              .threads = pool_.threads(),
              .cache_folder = parts.cache_folder},
        model_(step_, description.options.text("name"),
               load_stored_model({description.options.text("name"), served_package(folder)},
                                 reporter_, &backends),
               backends, reporter_),
        constant_bytes_(constant_bytes(model_.loaded.model)) {
    model_.threads = std::min(model_.threads, pool_.threads());
    program_ = model_.compile();
    if (!description.has_warm_up) return;
    std::vector<Tensor> inputs;
    inputs.reserve(description.inputs.size());
    for (size_t i = 0; i < description.inputs.size(); ++i) {
      inputs.push_back(read_npy(map_file(warm_up_file(folder, i))));
    }
    run(views_of(inputs), nullptr, {}, [](std::span<const TensorView>) {});
  }

  std::unique_ptr<Memory> new_memory() override { return std::make_unique<Variables>(); }

  void run(std::span<const TensorView> inputs, Memory* memory, Duty duty,
           const Receiver& receive) override {
    const Lease seat = take_seat();
    State& state = seat->session.state();
    state = memory != nullptr ? std::move(static_cast<Variables*>(memory)->state) : State();
    std::span<const TensorView> outputs;
    {
      const Dispatcher::SharedTeam::Shift shift(seat->team, duty);
      outputs = seat->session.run(inputs);
    }
    receive(outputs);
    if (memory != nullptr) static_cast<Variables*>(memory)->state = std::move(state);
  }

  size_t bytes() const override {
    return constant_bytes_ + program_->derived_bytes() + buffer_bytes_;
  }

 private:
  struct Variables : Memory {
    State state;
  };
  struct Seat {
    Dispatcher::SharedTeam& team;
    Session session;
    size_t counted_bytes = 0;
  };
  struct GiveBack {
    LocalHost* host;
    void operator()(Seat* seat) const {
      const size_t bytes = seat->session.buffer_bytes();
      host->buffer_bytes_ += bytes - std::exchange(seat->counted_bytes, bytes);
      const std::lock_guard lock(host->mutex_);
      host->free_seats_.emplace_back(seat);
    }
  };
  using Lease = std::unique_ptr<Seat, GiveBack>;

  /// The one that was used last, whose buffers may still be in the cache.
  Lease take_seat() {
    if (const std::lock_guard lock(mutex_); !free_seats_.empty()) {
      Lease seat(free_seats_.back().release(), {this});
      free_seats_.pop_back();
      return seat;
    }
    auto team = std::make_unique<Dispatcher::SharedTeam>(pool_, model_.threads);
    Dispatcher::SharedTeam& shared = *team;
    return {new Seat{shared, Session(program_, std::move(team))}, {this}};
  }

  HeapTrimmer trimmer_;
  Dispatcher& pool_;
  QuietReporter reporter_;
  const Step step_;
  ModelToRun model_;
  const size_t constant_bytes_;
  std::shared_ptr<const Program> program_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Seat>> free_seats_;
  std::atomic<size_t> buffer_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ModelHost> open_here(const fs::path& folder, const ServedDescription& description,
                                     const Backends& backends, const HostParts& parts) {
  return std::make_unique<LocalHost>(folder, description, backends, parts);
}

}  // namespace oned
