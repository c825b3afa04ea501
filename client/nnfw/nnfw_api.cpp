// The C functions: each checks its pointers and the session's phase, and turns what is thrown into
// a status.

#include <cstdio>
#include <cstring>
#include <source_location>

#include "client/nnfw/include/nnfw_internal.h"
#include "client/nnfw/session.h"
#include "client/nnfw/tensor_info.h"
#include "core/ir/verifier.h"

using namespace oned;
using namespace oned::nnfw;

namespace {

constexpr uint32_t kApiVersion = 1U << 24 | 30U << 8;
constexpr unsigned kReady = kPrepared | kFinished, kHasModel = kLoaded | kReady | kRunning;
/// With the zero that ends them.
constexpr size_t kMaxPathBytes = 1024, kMaxBackendsBytes = 32, kMaxNameBytes = 64;

template <class Body>
NNFW_STATUS guarded(nnfw_session* session, unsigned phases, const Body& body,
                    std::source_location place = std::source_location::current()) noexcept {
  const auto report = [&](NNFW_STATUS status, const char* message) {
    const char* name = std::strstr(place.function_name(), "nnfw_");
    std::fprintf(stderr, "%.*s: %s\n", static_cast<int>(std::strcspn(name, "(")), name, message);
    return status;
  };
  if (session == nullptr) return report(NNFW_STATUS_UNEXPECTED_NULL, "the session is null");
  if ((session->phase & phases) == 0)
    return report(NNFW_STATUS_INVALID_STATE, "the session is in another state");
  try {
    body();
    return NNFW_STATUS_NO_ERROR;
  } catch (const Failure& failure) {
    return report(failure.status(), failure.what());
  } catch (const std::bad_alloc&) {
    return report(NNFW_STATUS_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return report(NNFW_STATUS_ERROR, error.what());
  } catch (...) {
    return report(NNFW_STATUS_ERROR, "a custom operator has thrown");
  }
}

template <class T>
T& present(T* pointer) {
  if (pointer == nullptr) throw Failure(NNFW_STATUS_UNEXPECTED_NULL, "an argument is null");
  return *pointer;
}

std::string text_of(const char* text, size_t max_bytes = SIZE_MAX) {
  require(strnlen(&present(text), max_bytes) < max_bytes, "a text has more than ", max_bytes - 1,
          " bytes");
  return text;
}

void find_port(std::span<Value* const> ports, const char* name, uint32_t* index) {
  uint32_t& result = present(index);
  const auto found = std::ranges::find(ports, text_of(name, kMaxNameBytes), &Value::name);
  require(found != ports.end(), "there is no '", name, "' among ", describe(ports));
  result = found - ports.begin();
}

void set_layout(Port& port, NNFW_LAYOUT layout) {
  require(static_cast<unsigned>(layout) <= NNFW_LAYOUT_CHANNELS_FIRST, "there is no such layout");
  port.is_channels_first = layout == NNFW_LAYOUT_CHANNELS_FIRST;
}

void set_type(Port& port, NNFW_TYPE type) {
  require(type == NNFW_TYPE_TENSOR_FLOAT32, "only FLOAT32 can be asked for");
  require(port.type.is_quantized() || port.type.dtype == DType::kFloat32, "the tensor is ",
          port.type.dtype, " without a scale");
  port.is_float = true;
}

void set_buffer(Port& port, const void* buffer, size_t bytes) {
  require(buffer != nullptr || bytes == 0, "the buffer is null, but has a size");
  if (element_size(port.type.dtype) == 0 || port.type.dtype == DType::kString) info_of(port.type);
  port.buffer = {static_cast<std::byte*>(const_cast<void*>(buffer)), bytes};
}

}  // namespace

NNFW_STATUS nnfw_create_session(nnfw_session** session) {
  if (session == nullptr) return NNFW_STATUS_UNEXPECTED_NULL;
  *session = new (std::nothrow) nnfw_session;
  return *session != nullptr ? NNFW_STATUS_NO_ERROR : NNFW_STATUS_OUT_OF_MEMORY;
}

NNFW_STATUS nnfw_close_session(nnfw_session* session) {
  delete session;
  return NNFW_STATUS_NO_ERROR;
}

NNFW_STATUS nnfw_query_info_u32(nnfw_session* /*session*/, NNFW_INFO_ID id, uint32_t* value) {
  if (id != NNFW_INFO_ID_VERSION || value == nullptr) return NNFW_STATUS_ERROR;
  *value = kApiVersion;
  return NNFW_STATUS_NO_ERROR;
}

NNFW_STATUS nnfw_set_workspace(nnfw_session* session, const char* folder) {
  return guarded(session, kCreated, [&] { session->settings["WORKSPACE_DIR"] = text_of(folder); });
}

NNFW_STATUS nnfw_load_model_from_file(nnfw_session* session, const char* path) {
  return guarded(session, kCreated, [&] { session->load_file(text_of(path, kMaxPathBytes)); });
}

NNFW_STATUS nnfw_load_circle_from_buffer(nnfw_session* session, uint8_t* buffer, size_t bytes) {
  return guarded(session, kCreated,
                 [&] { session->load_buffer(std::as_bytes(std::span(&present(buffer), bytes))); });
}

NNFW_STATUS nnfw_input_size(nnfw_session* session, uint32_t* count) {
  return guarded(session, kHasModel, [&] { present(count) = session->graph().inputs().size(); });
}

NNFW_STATUS nnfw_output_size(nnfw_session* session, uint32_t* count) {
  return guarded(session, kHasModel, [&] { present(count) = session->graph().outputs().size(); });
}

NNFW_STATUS nnfw_input_tensorinfo(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info) {
  return guarded(session, kHasModel, [&] {
    nnfw_tensorinfo& result = present(info);
    result = info_of(session->input(index).outer_type());
  });
}

NNFW_STATUS nnfw_output_tensorinfo(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info) {
  return guarded(session, kHasModel, [&] {
    nnfw_tensorinfo& result = present(info);
    result = info_of(session->output(index).outer_type());
  });
}

NNFW_STATUS nnfw_set_input_tensorinfo(nnfw_session* session, uint32_t index,
                                      const nnfw_tensorinfo* info) {
  return guarded(session, kHasModel, [&] {
    const Shape shape = shape_of(present(info));
    Port& port = session->input(index);
    verify(TensorType{port.type.dtype, shape});
    port.set_outer_shape(shape);
  });
}

NNFW_STATUS nnfw_input_tensorindex(nnfw_session* session, const char* name, uint32_t* index) {
  return guarded(session, kHasModel, [&] { find_port(session->graph().inputs(), name, index); });
}

NNFW_STATUS nnfw_output_tensorindex(nnfw_session* session, const char* name, uint32_t* index) {
  return guarded(session, kHasModel, [&] { find_port(session->graph().outputs(), name, index); });
}

NNFW_STATUS nnfw_set_available_backends(nnfw_session* session, const char* names) {
  return guarded(session, kLoaded,
                 [&] { session->settings["BACKENDS"] = text_of(names, kMaxBackendsBytes); });
}

NNFW_STATUS nnfw_set_backends_per_operation(nnfw_session* session, const char* places) {
  return guarded(session, kLoaded, [&] {
    require(places != nullptr, "the list is null");
    session->settings["OP_BACKEND_MAP"] = places;
  });
}

NNFW_STATUS nnfw_set_input_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout) {
  return guarded(session, kLoaded, [&] { set_layout(session->input(index), layout); });
}

NNFW_STATUS nnfw_set_output_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout) {
  return guarded(session, kLoaded, [&] { set_layout(session->output(index), layout); });
}

NNFW_STATUS nnfw_set_input_type(nnfw_session* session, uint32_t index, NNFW_TYPE type) {
  return guarded(session, kLoaded, [&] { set_type(session->input(index), type); });
}

NNFW_STATUS nnfw_set_output_type(nnfw_session* session, uint32_t index, NNFW_TYPE type) {
  return guarded(session, kLoaded, [&] { set_type(session->output(index), type); });
}

NNFW_STATUS nnfw_register_custom_op_info(nnfw_session* session, const char* code,
                                         custom_kernel_registration_info* info) {
  return guarded(session, kCreated | kLoaded, [&] {
    session->custom_operators[text_of(code)] = &present(present(info).eval_function);
  });
}

NNFW_STATUS nnfw_configure_signature(nnfw_session* session, const char* key) {
  return guarded(session, kLoaded, [&] { session->select_signature(text_of(key)); });
}

NNFW_STATUS nnfw_set_signature_run(nnfw_session* session, const char* key) {
  return guarded(session, kReady, [&] {
    session->select_signature(text_of(key));
    session->phase = kPrepared;
  });
}

NNFW_STATUS nnfw_set_config(nnfw_session* session, const char* key, const char* value) {
  return guarded(session, kLoaded, [&] {
    constexpr std::string_view kKeys[] = {"ENABLE_LOG",     "EXECUTOR",          "GRAPH_DOT_DUMP",
                                          "NUM_THREADS",    "OP_BACKEND_ALLOPS", "PROFILING_MODE",
                                          "TRACE_FILEPATH", "USE_SCHEDULER"};
    const std::string name = text_of(key), text = text_of(value);
    require(std::ranges::count(kKeys, name) > 0, "there is no key '", name, "'; there are ",
            join(kKeys));
    session->settings[name] = text;
  });
}

NNFW_STATUS nnfw_get_config(nnfw_session* session, const char* key, char* value, size_t bytes) {
  return guarded(session, kLoaded, [&] {
    const std::string name = text_of(key);
    char* result = &present(value);
    require(name == "BACKENDS" || name == "EXECUTOR", "the keys are BACKENDS and EXECUTOR");
    std::string text = session->setting(name);
    if (text.empty()) text = name == "BACKENDS" ? "cpu" : "Linear";
    require(text.size() < bytes, "the value takes ", text.size() + 1, " bytes");
    std::memcpy(result, text.c_str(), text.size() + 1);
  });
}

NNFW_STATUS nnfw_set_prepare_config(nnfw_session* session, NNFW_PREPARE_CONFIG key,
                                    const char* /*value*/) {
  return guarded(session, kLoaded, [&] {
    require(static_cast<unsigned>(key) <= NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC,
            "there is no such key");
    (key == NNFW_PREPARE_CONFIG_PROFILE ? session->may_profile : session->keeps_outputs) = true;
  });
}

NNFW_STATUS nnfw_reset_prepare_config(nnfw_session* session) {
  return guarded(session, kLoaded, [&] { session->may_profile = session->keeps_outputs = false; });
}

NNFW_STATUS nnfw_prepare(nnfw_session* session) {
  return guarded(session, kLoaded, [&] { session->prepare(); });
}

NNFW_STATUS nnfw_set_execute_config(nnfw_session* session, NNFW_RUN_CONFIG key,
                                    const char* /*value*/) {
  return guarded(session, kReady, [&] {
    require(static_cast<unsigned>(key) <= NNFW_RUN_CONFIG_PROFILE, "there is no such key");
    require(key != NNFW_RUN_CONFIG_PROFILE || session->may_profile,
            "it needs NNFW_PREPARE_CONFIG_PROFILE");
    auto& [ranges, trace, times] = session->extras;
    (key == NNFW_RUN_CONFIG_DUMP_MINMAX ? ranges
     : key == NNFW_RUN_CONFIG_TRACE     ? trace
                                        : times) = true;
  });
}

NNFW_STATUS nnfw_reset_execute_config(nnfw_session* session) {
  return guarded(session, kReady, [&] { session->extras = {}; });
}

NNFW_STATUS nnfw_set_input(nnfw_session* session, uint32_t index, NNFW_TYPE /*type*/,
                           const void* buffer, size_t bytes) {
  return guarded(session, kReady, [&] { set_buffer(session->input(index), buffer, bytes); });
}

NNFW_STATUS nnfw_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE /*type*/, void* buffer,
                            size_t bytes) {
  return guarded(session, kReady, [&] { set_buffer(session->output(index), buffer, bytes); });
}

NNFW_STATUS nnfw_run(nnfw_session* session) {
  return guarded(session, kReady, [&] { session->run(); });
}

NNFW_STATUS nnfw_run_async(nnfw_session* session) {
  return guarded(session, kReady, [&] { session->start_run(); });
}

NNFW_STATUS nnfw_await(nnfw_session* session) {
  return guarded(session, kCreated | kHasModel, [&] {
    require(session->phase == kRunning, "no run is under way");
    session->await_run();
  });
}

NNFW_STATUS nnfw_get_output(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info,
                            const void** elements) {
  return guarded(session, kFinished, [&] {
    nnfw_tensorinfo& type = present(info);
    const void*& start = present(elements);
    require(session->keeps_outputs, "it needs NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC");
    type = info_of(session->output(index).outer_type());
    start = session->output(index).kept();
  });
}

NNFW_STATUS nnfw_set_quantization_type(nnfw_session* session, NNFW_QUANTIZE_TYPE type) {
  return guarded(session, kHasModel, [&] {
    constexpr const char* kSchemes[] = {"uint8", "int16", "weights_int8", "weights_int16"};
    const unsigned place = static_cast<unsigned>(type) - 1;
    require(place < std::size(kSchemes), "there is no such type");
    session->quantization_scheme = kSchemes[place];
  });
}

NNFW_STATUS nnfw_set_quantized_model_path(nnfw_session* session, const char* path) {
  return guarded(session, kHasModel, [&] { session->quantized_path = text_of(path); });
}

NNFW_STATUS nnfw_quantize(nnfw_session* session) {
  return guarded(session, kLoaded | kReady, [&] { session->quantize(); });
}

NNFW_STATUS nnfw_apply_tensorinfo(nnfw_session*, uint32_t, nnfw_tensorinfo) {
  return NNFW_STATUS_DEPRECATED_API;
}
NNFW_STATUS nnfw_set_op_backend(nnfw_session*, const char*, const char*) {
  return NNFW_STATUS_DEPRECATED_API;
}
NNFW_STATUS nnfw_prepare_pipeline(nnfw_session*, const char*) { return NNFW_STATUS_DEPRECATED_API; }
NNFW_STATUS nnfw_push_pipeline_input(nnfw_session*, void*, void*) {
  return NNFW_STATUS_DEPRECATED_API;
}
NNFW_STATUS nnfw_pop_pipeline_output(nnfw_session*, void*) { return NNFW_STATUS_DEPRECATED_API; }
