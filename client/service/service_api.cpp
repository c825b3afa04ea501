// The C functions, between their structs and the protocol's messages.

#include <charconv>
#include <utility>

#include "client/service/shared_buffers.h"
#include "core/base/error.h"
#include "proto/oned/v1/inference.pb.h"
#include "proto/oned/v1/inference_protocol.h"

using namespace oned;
using namespace oned::service;

struct oned_client {
  explicit oned_client(const Address& address) : link(address) {}

  Link link;
  SharedBuffers buffers{link};
};

namespace {

constexpr char kByteSize[] = "shared_memory_byte_size";
/// Once after each restart of the daemon.
constexpr int kMaxRenewals = 3;
/// Longer ones would overflow.
constexpr uint64_t kMaxTimeoutMicroseconds = 1e14;

thread_local std::string last_error;

template <class Body>
oned_status guarded(const Body& body) noexcept {
  try {
    body();
    return ONED_OK;
  } catch (Failure& failure) {
    last_error = std::move(failure.message);
    return failure.status;
  } catch (const std::exception& error) {
    last_error = error.what();
    const auto* ours = dynamic_cast<const Error*>(&error);
    return ours != nullptr && ours->kind() == ErrorKind::kUsage ? ONED_INVALID : ONED_FAILED;
  }
}

template <class T>
T& present(T* pointer, const char* what) {
  if (pointer == nullptr) throw Failure{ONED_INVALID, concat(what, " is null")};
  return *pointer;
}

template <class T>
std::span<const T> list_of(const T* items, size_t count, const char* what) {
  return {count > 0 ? &present(items, what) : nullptr, count};
}

struct Description : oned_model {
  inference::ModelFacts facts;
  std::vector<oned_port> ports;

  void add_ports(const char* role,
                 const google::protobuf::RepeatedPtrField<inference::ModelFacts::Port>& list) {
    for (const inference::ModelFacts::Port& given : list) {
      oned_port& port = ports.emplace_back(oned_port{given.name().c_str(), given.datatype().c_str(),
                                                     static_cast<size_t>(given.shape_size()),
                                                     given.shape().data()});
      const std::string prefix = concat(role, '.', given.name(), '.');
      const auto& properties = facts.properties();
      if (!properties.contains(prefix + "scale") || properties.contains(prefix + "axis")) continue;
      const std::string& scale = properties.at(prefix + "scale");
      std::from_chars(scale.data(), scale.data() + scale.size(), port.scale);
      port.zero_point = std::stoi(properties.at(prefix + "zero_point"));
    }
  }
};

struct Result : oned_result {
  inference::InferResponse response;
  std::vector<oned_array> arrays;
};

/// A request's message, and the regions that it names.
class Outgoing {
 public:
  Outgoing(const oned_request& request, const SharedBuffers& buffers) : buffers_(buffers) {
    message.set_model_name(&present(request.model, "the model's name"));
    if (request.version != 0) message.set_model_version(std::to_string(request.version));
    auto& parameters = *message.mutable_parameters();
    if (request.priority != 0) parameters["priority"].set_uint64_param(request.priority);
    if (request.sequence != 0) parameters["sequence_id"].set_uint64_param(request.sequence);
    for (const auto& [flag, name] : {std::pair(ONED_SEQUENCE_START, "sequence_start"),
                                     {ONED_SEQUENCE_END, "sequence_end"},
                                     {ONED_DEQUANTIZE, "dequantize"}}) {
      if ((request.flags & flag) != 0) parameters[name].set_bool_param(true);
    }
    for (const oned_array& input : list_of(request.inputs, request.input_count, "inputs"))
      add(input);
    for (const oned_output& output : list_of(request.outputs, request.output_count, "outputs")) {
      inference::InferRequest::Output& wanted = *message.add_outputs();
      wanted.set_name(&present(output.name, "an output's name"));
      refer(wanted, output.data, output.capacity);
    }
    if (message.ByteSizeLong() > INT32_MAX)
      throw Failure{ONED_INVALID, "inputs above 2 GiB need a shared buffer"};
  }

  inference::InferRequest message;
  std::vector<std::string> regions;

 private:
  void add(const oned_array& input) {
    inference::Tensor& tensor = *message.add_inputs();
    tensor.set_name(&present(input.name, "an input's name"));
    tensor.set_datatype(&present(input.datatype, "an input's datatype"));
    for (const int64_t size : list_of(input.shape, input.rank, "an input's shape"))
      tensor.add_shape(size);
    const std::span bytes =
        list_of(static_cast<const char*>(input.data), input.bytes, "an input's data");
    if (!refer(tensor, input.data, input.bytes))
      message.add_raw_input_contents()->assign(bytes.begin(), bytes.end());
  }

  /// False if the bytes are not shared.
  template <class Tensor>
  bool refer(Tensor& tensor, const void* data, size_t bytes) {
    const std::optional<SharedBuffers::Place> place = buffers_.find(data, bytes);
    if (!place) return false;
    auto& parameters = *tensor.mutable_parameters();
    parameters["shared_memory_region"].set_string_param(place->region);
    parameters["shared_memory_offset"].set_uint64_param(place->offset);
    parameters[kByteSize].set_uint64_param(bytes);
    regions.push_back(place->region);
    return true;
  }

  const SharedBuffers& buffers_;
};

void exchange(oned_client& client, const oned_request& request,
              inference::InferResponse& response) {
  static const std::string method = concat(v1::kInferenceService, "ModelInfer");
  Link::Terms terms = {.is_repeatable =
                           request.sequence == 0 || (request.flags & ONED_SEQUENCE_START) != 0};
  if (0 < request.timeout_microseconds && request.timeout_microseconds < kMaxTimeoutMicroseconds) {
    terms.deadline = Link::Clock::now() + std::chrono::microseconds(request.timeout_microseconds);
  }
  for (int renewals = 0;; ++renewals) {
    const Outgoing outgoing(request, client.buffers);
    try {
      return client.link.call(method, outgoing.message, response, terms);
    } catch (const Failure& failure) {
      if (!failure.lacks_region || renewals == kMaxRenewals) throw;
      for (const std::string& region : outgoing.regions) client.buffers.renew(region, terms);
    }
  }
}

void unpack(const oned_request& request, Result& result) {
  const inference::InferResponse& response = result.response;
  require(response.raw_output_contents_size() == response.outputs_size() &&
              (request.output_count == 0 ||
               std::cmp_equal(request.output_count, response.outputs_size())),
          "the daemon sent other outputs than were asked for");
  for (int i = 0; i < response.outputs_size(); ++i) {
    const inference::Tensor& tensor = response.outputs(i);
    const std::string& raw = response.raw_output_contents(i);
    oned_array& array = result.arrays.emplace_back(oned_array{
        tensor.name().c_str(), tensor.datatype().c_str(), static_cast<size_t>(tensor.shape_size()),
        tensor.shape().data(), raw.data(), raw.size()});
    if (request.output_count == 0 || request.outputs[i].data == nullptr) continue;
    const oned_output& place = request.outputs[i];
    array.data = place.data;
    if (tensor.parameters().contains(kByteSize))
      array.bytes = tensor.parameters().at(kByteSize).int64_param();
    if (array.bytes > place.capacity) {
      throw Failure{ONED_INVALID, concat("output '", place.name, "' takes ", array.bytes,
                                         " bytes, but has ", place.capacity)};
    }
    std::ranges::copy(raw, static_cast<char*>(place.data));
  }
  static_cast<oned_result&>(result) = {std::stoll(response.model_version()), result.arrays.size(),
                                       result.arrays.data()};
}

}  // namespace

const char* oned_last_error() { return last_error.c_str(); }

oned_status oned_client_create(const char* address, oned_client** client) {
  return guarded([&] {
    present(client, "the place for the client") = nullptr;
    const std::optional<Address> named = named_address(address != nullptr ? address : "");
    const std::optional<Address> other = named ? named : system_address();
    *client = new oned_client(other ? *other : default_address(default_state_dir()));
  });
}

void oned_client_set_patience(oned_client* client, uint32_t milliseconds) {
  if (client != nullptr) client->link.patience_ms = milliseconds;
}

void oned_client_free(oned_client* client) { delete client; }

oned_status oned_describe(oned_client* client, const char* name, const oned_model** model) {
  return guarded([&] {
    present(model, "the place for the model") = nullptr;
    inference::ModelChoice choice;
    choice.set_name(&present(name, "the model's name"));
    auto description = std::make_unique<Description>();
    present(client, "the client")
        .link.call(concat(v1::kInferenceService, "ModelMetadata"), choice, description->facts, {});
    description->add_ports("input", description->facts.inputs());
    const size_t inputs = description->ports.size();
    description->add_ports("output", description->facts.outputs());
    const std::span<const oned_port> ports = description->ports;
    static_cast<oned_model&>(*description) = {inputs, ports.data(), ports.size() - inputs,
                                              ports.data() + inputs};
    *model = description.release();
  });
}

void oned_model_free(const oned_model* model) { delete static_cast<const Description*>(model); }

oned_status oned_buffer_create(oned_client* client, size_t bytes, void** buffer) {
  return guarded([&] {
    present(buffer, "the place for the buffer") = nullptr;
    if (bytes == 0) throw Failure{ONED_INVALID, "a buffer needs a size"};
    *buffer = present(client, "the client").buffers.create(bytes);
  });
}

void oned_buffer_free(oned_client* client, void* buffer) {
  if (client != nullptr) client->buffers.free(buffer);
}

oned_status oned_infer(oned_client* client, const oned_request* request,
                       const oned_result** result) {
  return guarded([&] {
    if (result != nullptr) *result = nullptr;
    if (present(request, "the request").size != sizeof(oned_request)) {
      throw Failure{ONED_INVALID, "the request's size is not sizeof(oned_request)"};
    }
    auto answer = std::make_unique<Result>();
    exchange(present(client, "the client"), *request, answer->response);
    unpack(*request, *answer);
    if (result != nullptr) *result = answer.release();
  });
}

void oned_result_free(const oned_result* result) { delete static_cast<const Result*>(result); }
