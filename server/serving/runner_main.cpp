#include "server/serving/runner_main.h"

#include <sys/prctl.h>

#include <csignal>
#include <map>

#include "core/runtime/session.h"
#include "proto/oned/v1/worker.pb.h"
#include "server/refusal.h"
#include "server/serving/model_host.h"
#include "server/serving/raw_tensors.h"

namespace oned {
namespace {

std::atomic<int32_t> current_request = 0;
std::atomic<bool> is_cancelled = false;

void take_cancellations() {
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  action.sa_sigaction = [](int, siginfo_t* signal, void*) {
    if (signal->si_value.sival_int == current_request) is_cancelled = true;
  };
  sigaction(SIGRTMIN, &action, nullptr);  // OpenCL drivers with LLVM take SIGUSR1.
}

template <class Body>
v1::RunnerReply reply_of(const Body& body) {
  v1::RunnerReply reply;
  try {
    body(reply);
  } catch (const std::exception&) {
    const Refusal refusal = Refusal::current();
    reply.set_code(static_cast<int>(refusal.code()));
    reply.set_error(refusal.what());
  }
  return reply;
}

void answer_requests(ModelHost& host, const ServedDescription& description, MessageSocket& daemon) {
  std::map<uint64_t, std::unique_ptr<ModelHost::Memory>> memories;
  for (v1::RunnerRequest request; daemon.receive(request);) {
    current_request = request.number();
    is_cancelled = false;
    for (const uint64_t number : request.forgotten()) memories.erase(number);
    std::unique_ptr<ModelHost::Memory>& memory = memories[request.memory()];
    if (!memory && request.memory() != 0) memory = host.new_memory();
    daemon.send(reply_of([&](v1::RunnerReply& reply) {
      std::vector<Tensor> inputs;
      for (const v1::RunnerTensor& tensor : request.inputs()) {
        const DType type = description.inputs.at(inputs.size()).type.dtype;
        inputs.push_back(from_raw({type, checked_shape(tensor.dims())}, tensor.data()));
      }
      host.run(views_of(inputs), memory.get(), {kNormalPriority, &is_cancelled},
               [&](std::span<const TensorView> outputs) {
                 for (const TensorView& output : outputs) {
                   v1::RunnerTensor& tensor = *reply.add_outputs();
                   for (const int64_t size : output.dims()) tensor.add_dims(size);
                   append_raw(output, *tensor.mutable_data());
                 }
               });
      if (reply.ByteSizeLong() <= INT32_MAX) return;
      reply.clear_outputs();
      refuse(Code::kExhausted, "the outputs exceed the limit of 2 GiB");
    }));
  }
}

}  // namespace

void run_runner(const v1::Assignment& assignment, const Backends& backends, MessageSocket& daemon) {
  prctl(PR_SET_NAME, "oned-runner");
  take_cancellations();
  Dispatcher pool(assignment.threads());
  ServedDescription description;
  std::unique_ptr<ModelHost> host;
  daemon.send(reply_of([&](v1::RunnerReply&) {
    description = ServedDescription::read(assignment.served_folder());
    host = open_here(assignment.served_folder(), description, backends,
                     {pool, assignment.cache_folder()});
  }));
  if (!host) return;
  pool.post(kLowestPriority, [&] { answer_requests(*host, description, daemon); });
  daemon.wait_for_hangup();
  _exit(EXIT_SUCCESS);
}

}  // namespace oned
