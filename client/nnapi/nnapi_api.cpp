// The C functions: each checks its pointers and its object's state, and turns what is thrown into a
// result code.

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <future>

#include "client/nnapi/execution.h"
#include "core/base/alignment.h"

using namespace oned;
using namespace oned::nnapi;

struct ANeuralNetworksMemory {
  Execution::Place whole;
  int protection;
};

struct ANeuralNetworksModel {
  std::shared_ptr<Network> network = std::make_shared<Network>();
  bool allows_float16 = false;
  bool is_finished = false;
};

struct ANeuralNetworksCompilation {
  ANeuralNetworksModel model;
  std::shared_ptr<Compiled> compiled;
};

struct ANeuralNetworksExecution {
  Execution buffers;
  /// Valid once it has started.
  std::shared_future<int> result;
};

struct ANeuralNetworksEvent {
  std::shared_future<int> result;
};

namespace {

struct Failure {
  ResultCode code;
  const char* message;
};

/// An Error gives `on_error`.
template <class Body>
int guarded(const Body& body, ResultCode on_error = ANEURALNETWORKS_BAD_DATA) noexcept {
  const auto report = [](ResultCode code, const char* message) {
    std::fprintf(stderr, "nnapi: %s\n", message);
    return code;
  };
  try {
    body();
    return ANEURALNETWORKS_NO_ERROR;
  } catch (const Failure& failure) {
    return report(failure.code, failure.message);
  } catch (const std::bad_alloc&) {
    return report(ANEURALNETWORKS_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return report(on_error, error.what());
  }
}

template <class T>
T& present(T* pointer) {
  if (pointer == nullptr) throw Failure{ANEURALNETWORKS_UNEXPECTED_NULL, "an argument is null"};
  return *pointer;
}

void require_state(bool condition, const char* why_not) {
  if (!condition) throw Failure{ANEURALNETWORKS_BAD_STATE, why_not};
}

void require_room(bool has_room) {
  if (!has_room)
    throw Failure{ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE, "an output's buffer is too small"};
}

Network& unfinished(ANeuralNetworksModel* model) {
  require_state(!present(model).is_finished, "the model is finished");
  return *model->network;
}

Execution& unstarted(ANeuralNetworksExecution* execution) {
  require_state(!present(execution).result.valid(), "the execution has started");
  return execution->buffers;
}

const Execution::Output& result_of(ANeuralNetworksExecution* execution, int32_t index) {
  const std::shared_future<int>& result = present(execution).result;
  require_state(result.valid() &&
                    result.wait_for(std::chrono::seconds(0)) == std::future_status::ready &&
                    result.get() != ANEURALNETWORKS_OP_FAILED,
                "the execution has not completed");
  return execution->buffers.output(index);
}

Network::Indices list_of(uint32_t count, const uint32_t* indices) {
  return {count > 0 ? &present(indices) : nullptr, count};
}

Execution::Place place_of(const void* buffer, size_t bytes) {
  if (bytes > 0) present(static_cast<const std::byte*>(buffer));
  return {nullptr, {static_cast<std::byte*>(const_cast<void*>(buffer)), bytes}};
}

Execution::Place place_in(const ANeuralNetworksMemory* memory, size_t offset, size_t bytes,
                          int access) {
  const auto& [whole, protection] = present(memory);
  require(offset <= whole.bytes.size() && bytes <= whole.bytes.size() - offset, bytes,
          " bytes at offset ", offset, " do not lie within the memory's ", whole.bytes.size());
  require((protection & access) != 0, "the memory's protection does not allow that");
  return {whole.owner, whole.bytes.subspan(offset, bytes)};
}

void set_value(Network& network, int32_t index, const Execution::Place& place) {
  if (place.bytes.data() == nullptr) return network.set_value(index, std::nullopt);
  const bool is_copied =
      place.bytes.size() <= ANEURALNETWORKS_MAX_SIZE_OF_IMMEDIATELY_COPIED_VALUES;
  network.set_value(index, is_copied ? Bytes::copy_of(place.bytes)
                                     : aligned({place.owner, place.bytes}, alignof(float)));
}

int add_operation(ANeuralNetworksModel* model, int32_t code, bool is_extra, uint32_t input_count,
                  const uint32_t* inputs, uint32_t output_count, const uint32_t* outputs) {
  return guarded([&] {
    constexpr int32_t kFirstExtra = 50000;
    Network& network = unfinished(model);
    const Network::Indices read = list_of(input_count, inputs),
                           written = list_of(output_count, outputs);
    require((code >= kFirstExtra) == is_extra, "there is no operation ", code);
    network.add_operation(code, read, written);
  });
}

void start(ANeuralNetworksExecution* execution, std::launch policy) {
  unstarted(execution).require_complete();
  execution->result = std::async(policy, [execution] {
    return guarded([&] { require_room(execution->buffers.run()); }, ANEURALNETWORKS_OP_FAILED);
  });
}

}  // namespace

int ANeuralNetworksMemory_createFromFd(size_t size, int protection, int fd, size_t offset,
                                       ANeuralNetworksMemory** memory) {
  return guarded([&] {
    present(memory) = nullptr;
    struct stat status{};
    require(size > 0 && fstat(fd, &status) == 0, "the size is 0, or the descriptor is not open");
    const auto length = static_cast<size_t>(status.st_size);
    require(!S_ISREG(status.st_mode) || (offset <= length && size <= length - offset),
            "the file is too short");
    const size_t slack = offset % sysconf(_SC_PAGESIZE);
    void* start = mmap(nullptr, size + slack, protection, MAP_SHARED, fd, offset - slack);
    if (start == MAP_FAILED)
      throw Failure{ANEURALNETWORKS_UNMAPPABLE, "the file cannot be mapped so"};
    std::shared_ptr<void> owner(start, [mapped = size + slack](void* it) { munmap(it, mapped); });
    *memory = new ANeuralNetworksMemory{
        {std::move(owner), {static_cast<std::byte*>(start) + slack, size}}, protection};
  });
}

void ANeuralNetworksMemory_free(ANeuralNetworksMemory* memory) { delete memory; }

int ANeuralNetworksModel_create(ANeuralNetworksModel** model) {
  return guarded([&] {
    present(model);
    *model = new ANeuralNetworksModel;
  });
}

int ANeuralNetworksModel_addOperand(ANeuralNetworksModel* model,
                                    const ANeuralNetworksOperandType* type) {
  return guarded([&] { unfinished(model).add_operand(type_of(present(type))); });
}

int ANeuralNetworksModel_setOperandValue(ANeuralNetworksModel* model, int32_t index,
                                         const void* buffer, size_t bytes) {
  return guarded([&] { set_value(unfinished(model), index, place_of(buffer, bytes)); });
}

int ANeuralNetworksModel_setOperandValueFromMemory(ANeuralNetworksModel* model, int32_t index,
                                                   const ANeuralNetworksMemory* memory,
                                                   size_t offset, size_t bytes) {
  return guarded(
      [&] { set_value(unfinished(model), index, place_in(memory, offset, bytes, PROT_READ)); });
}

int ANeuralNetworksModel_addOperation(ANeuralNetworksModel* model,
                                      ANeuralNetworksOperationType code, uint32_t inputCount,
                                      const uint32_t* inputs, uint32_t outputCount,
                                      const uint32_t* outputs) {
  return add_operation(model, code, /*is_extra=*/false, inputCount, inputs, outputCount, outputs);
}

int ANeuralNetworksModel_addOperationEx(ANeuralNetworksModel* model,
                                        ANeuralNetworksOperationTypeEx code, uint32_t inputCount,
                                        const uint32_t* inputs, uint32_t outputCount,
                                        const uint32_t* outputs) {
  return add_operation(model, code, /*is_extra=*/true, inputCount, inputs, outputCount, outputs);
}

int ANeuralNetworksModel_identifyInputsAndOutputs(ANeuralNetworksModel* model, uint32_t inputCount,
                                                  const uint32_t* inputs, uint32_t outputCount,
                                                  const uint32_t* outputs) {
  return guarded([&] {
    unfinished(model).set_ports(list_of(inputCount, inputs), list_of(outputCount, outputs));
  });
}

int ANeuralNetworksModel_relaxComputationFloat32toFloat16(ANeuralNetworksModel* model, bool allow) {
  return guarded([&] {
    unfinished(model);
    model->allows_float16 = allow;
  });
}

int ANeuralNetworksModel_finish(ANeuralNetworksModel* model) {
  return guarded([&] {
    unfinished(model).lowered({});
    model->is_finished = true;
  });
}

void ANeuralNetworksModel_free(ANeuralNetworksModel* model) { delete model; }

int ANeuralNetworksCompilation_create(ANeuralNetworksModel* model,
                                      ANeuralNetworksCompilation** compilation) {
  return guarded([&] {
    present(compilation) = nullptr;
    require_state(present(model).is_finished, "the model is not finished");
    *compilation = new ANeuralNetworksCompilation{*model};
  });
}

int ANeuralNetworksCompilation_setPreference(ANeuralNetworksCompilation* compilation,
                                             int32_t preference) {
  return guarded([&] {
    require_state(!present(compilation).compiled, "the compilation is finished");
    require(0 <= preference && preference <= ANEURALNETWORKS_PREFER_SUSTAINED_SPEED,
            "there is no preference ", preference);
  });
}

int ANeuralNetworksCompilation_finish(ANeuralNetworksCompilation* compilation) {
  return guarded([&] {
    auto& [model, compiled] = present(compilation);
    require_state(!compiled, "the compilation is finished");
    compiled = std::make_shared<Compiled>(model.network, model.allows_float16);
  });
}

void ANeuralNetworksCompilation_free(ANeuralNetworksCompilation* compilation) {
  delete compilation;
}

int ANeuralNetworksExecution_create(ANeuralNetworksCompilation* compilation,
                                    ANeuralNetworksExecution** execution) {
  return guarded([&] {
    present(execution) = nullptr;
    require_state(present(compilation).compiled != nullptr, "the compilation is not finished");
    *execution = new ANeuralNetworksExecution{Execution(compilation->compiled)};
  });
}

int ANeuralNetworksExecution_setInput(ANeuralNetworksExecution* execution, int32_t index,
                                      const ANeuralNetworksOperandType* type, const void* buffer,
                                      size_t bytes) {
  return guarded([&] { unstarted(execution).set_input(index, type, place_of(buffer, bytes)); });
}

int ANeuralNetworksExecution_setOutput(ANeuralNetworksExecution* execution, int32_t index,
                                       const ANeuralNetworksOperandType* type, void* buffer,
                                       size_t bytes) {
  return guarded([&] { unstarted(execution).set_output(index, type, place_of(buffer, bytes)); });
}

int ANeuralNetworksExecution_setInputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                const ANeuralNetworksOperandType* type,
                                                const ANeuralNetworksMemory* memory, size_t offset,
                                                size_t bytes) {
  return guarded([&] {
    unstarted(execution).set_input(index, type, place_in(memory, offset, bytes, PROT_READ));
  });
}

int ANeuralNetworksExecution_setOutputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                 const ANeuralNetworksOperandType* type,
                                                 const ANeuralNetworksMemory* memory, size_t offset,
                                                 size_t bytes) {
  return guarded([&] {
    unstarted(execution).set_output(index, type, place_in(memory, offset, bytes, PROT_WRITE));
  });
}

int ANeuralNetworksExecution_compute(ANeuralNetworksExecution* execution) {
  const int status = guarded([&] { start(execution, std::launch::deferred); });
  return status != ANEURALNETWORKS_NO_ERROR ? status : execution->result.get();
}

int ANeuralNetworksExecution_startCompute(ANeuralNetworksExecution* execution,
                                          ANeuralNetworksEvent** event) {
  return guarded([&] {
    present(event) = nullptr;
    start(execution, std::launch::async);
    *event = new ANeuralNetworksEvent{execution->result};
  });
}

int ANeuralNetworksExecution_getOutputOperandRank(ANeuralNetworksExecution* execution,
                                                  int32_t index, uint32_t* rank) {
  return guarded([&] {
    present(rank);
    const Execution::Output& output = result_of(execution, index);
    *rank = output.dims.size();
    require_room(output.has_room);
  });
}

int ANeuralNetworksExecution_getOutputOperandDimensions(ANeuralNetworksExecution* execution,
                                                        int32_t index, uint32_t* dimensions) {
  return guarded([&] {
    present(dimensions);
    const Execution::Output& output = result_of(execution, index);
    std::ranges::copy(output.dims, dimensions);
    require_room(output.has_room);
  });
}

void ANeuralNetworksExecution_free(ANeuralNetworksExecution* execution) {
  if (execution != nullptr && execution->result.valid()) execution->result.wait();
  delete execution;
}

int ANeuralNetworksEvent_wait(ANeuralNetworksEvent* event) {
  return event != nullptr ? event->result.get() : ANEURALNETWORKS_UNEXPECTED_NULL;
}

void ANeuralNetworksEvent_free(ANeuralNetworksEvent* event) {
  if (event != nullptr) event->result.wait();
  delete event;
}
