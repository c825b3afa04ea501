#include <csignal>

#include "core/runtime/session.h"
#include "proto/oned/v1/worker.pb.h"
#include "server/log.h"
#include "server/refusal.h"
#include "server/serving/model_host.h"
#include "server/serving/raw_tensors.h"
#include "server/workers.h"

namespace oned {
namespace {

using namespace std::chrono_literals;

/// Building a device's programs can take minutes.
constexpr auto kOpeningPatience = 10min;
constexpr auto kCancelPatience = 5s;

/// The daemon's end of a runner. The thread that waits for it stands for its work in the pool.
class RunnerHost final : public ModelHost {
 public:
  RunnerHost(const std::filesystem::path& folder, const ServedDescription& description,
             const WorkerPool& workers, const HostParts& parts)
      : name_(description.options.text("name")),
        ports_(description.outputs),
        team_(parts.pool, 1),
        worker_(workers.spawn()) {
    v1::Assignment assignment;
    assignment.set_served_folder(folder);
    assignment.set_threads(parts.pool.threads());
    assignment.set_cache_folder(parts.cache_folder);
    workers.confine(assignment, description.needs_driver);
    worker_->socket().send(assignment);
    require(worker_->socket().is_readable(kOpeningPatience), "its runner did not open it in ",
            kOpeningPatience.count(), " minutes");
    v1::RunnerReply reply;
    if (!worker_->socket().receive(reply)) throw worker_->obituary();
    require(reply.code() == 0, reply.error());
    log(Severity::kInfo, "model ", name_, " runs in runner ", worker_->pid());
  }

  std::unique_ptr<Memory> new_memory() override {
    return std::make_unique<Handle>(*this, ++memories_);
  }

  void run(std::span<const TensorView> inputs, Memory* memory, Duty duty,
           const Receiver& receive) override {
    v1::RunnerRequest request;
    request.set_number(static_cast<int32_t>(++requests_));
    if (memory != nullptr) request.set_memory(static_cast<Handle*>(memory)->number);
    for (const TensorView& input : inputs) {
      v1::RunnerTensor& tensor = *request.add_inputs();
      for (const int64_t size : input.dims()) tensor.add_dims(size);
      append_raw(input, *tensor.mutable_data());
    }
    {
      const std::lock_guard lock(mutex_);
      request.mutable_forgotten()->Swap(&forgotten_);
    }
    const v1::RunnerReply reply = exchange(request, duty);
    if (reply.code() != 0) refuse(static_cast<Code>(reply.code()), reply.error());
    require(reply.outputs_size() == std::ssize(ports_), "its runner sent other outputs");
    std::vector<Tensor> outputs;
    for (const v1::RunnerTensor& tensor : reply.outputs()) {
      TensorType type = ports_[outputs.size()].type;
      type.shape = checked_shape(tensor.dims());
      require(!type.quantization.is_per_channel() || type.shape.rank() > type.quantization.axis,
              "its runner sent another shape");
      outputs.push_back(from_raw(std::move(type), tensor.data()));
    }
    receive(views_of(outputs));
  }

  size_t bytes() const override { return worker_->resident_bytes(); }
  bool is_serial() const override { return true; }
  bool is_broken() const override { return is_broken_ || worker_->socket().has_hung_up(); }

 private:
  struct Handle : Memory {
    Handle(RunnerHost& its_host, uint64_t its_number) : host(its_host), number(its_number) {}
    ~Handle() override {
      const std::lock_guard lock(host.mutex_);
      host.forgotten_.Add(number);
    }
    RunnerHost& host;
    uint64_t number;
  };

  v1::RunnerReply exchange(const v1::RunnerRequest& request, Duty duty) {
    using Clock = std::chrono::steady_clock;
    if (const size_t size = request.ByteSizeLong(); size > INT32_MAX) {  // Protobuf's limit.
      refuse(Code::kExhausted, "the inputs have ", size,
             " bytes, and a model that runs apart takes 2 GiB");
    }
    const Dispatcher::SharedTeam::Shift shift(team_, {duty.priority});
    MessageSocket& socket = worker_->socket();
    socket.send(request);  // If it has died, receiving fails too.
    std::optional<Clock::time_point> cancelled;
    while (!socket.is_readable(1ms)) {
      team_.give_way();
      if (duty.must_stop == nullptr || !*duty.must_stop) continue;
      if (!cancelled) cancelled = Clock::now();
      // Again and again, since it may not have read the request yet.
      sigqueue(worker_->pid(), Clock::now() < *cancelled + kCancelPatience ? SIGRTMIN : SIGKILL,
               {.sival_int = request.number()});
    }
    v1::RunnerReply reply;
    if (socket.receive(reply)) return reply;
    is_broken_ = true;
    const std::string message = concat("model ", name_, ": ", worker_->obituary().what());
    log(Severity::kWarning, message);
    refuse(Code::kUnavailable, message);
  }

  const std::string name_;
  const std::vector<ServedPort> ports_;
  Dispatcher::SharedTeam team_;
  const std::unique_ptr<Worker> worker_;
  uint32_t requests_ = 0;
  std::atomic<uint64_t> memories_ = 0;
  std::atomic<bool> is_broken_ = false;
  std::mutex mutex_;
  google::protobuf::RepeatedField<uint64_t> forgotten_;
};

}  // namespace

std::unique_ptr<ModelHost> open_apart(const std::filesystem::path& folder,
                                      const ServedDescription& description,
                                      const WorkerPool& workers, const HostParts& parts) {
  return std::make_unique<RunnerHost>(folder, description, workers, parts);
}

}  // namespace oned
