// oned.h for C++17: objects own what they hold, and failures are exceptions.
#ifndef ONED_HPP
#define ONED_HPP

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "oned.h"

namespace oned::client {

class Error : public std::runtime_error {
 public:
  Error(oned_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  oned_status status() const { return status_; }

 private:
  oned_status status_;
};

inline void check(oned_status status) {
  if (status != ONED_OK) throw Error(status, oned_last_error());
}

template <class T>
std::string datatype_of() {
  static_assert(std::is_arithmetic_v<T>);
  if (std::is_same_v<T, bool>) return "BOOL";
  const char* kind = std::is_floating_point_v<T> ? "FP" : std::is_signed_v<T> ? "INT" : "UINT";
  return kind + std::to_string(8 * sizeof(T));
}

/// It borrows the elements that it is given.
class Request {
 public:
  explicit Request(std::string model) : model_(std::move(model)) {}

  template <class T>
  Request& input(std::string name, std::vector<int64_t> shape, const T* elements) {
    size_t bytes = sizeof(T);
    for (const int64_t size : shape) bytes *= static_cast<size_t>(size);
    inputs_.push_back({std::move(name), datatype_of<T>(), std::move(shape), elements, bytes});
    return *this;
  }
  /// Without a place, the result holds it.
  template <class T = char>
  Request& output(std::string name, T* elements = nullptr, size_t count = 0) {
    outputs_.push_back({std::move(name), {}, {}, elements, count * sizeof(T)});
    return *this;
  }

  int64_t version = 0;
  std::chrono::microseconds timeout{};
  uint64_t sequence = 0;
  uint32_t priority = 0;
  /// ONED_SEQUENCE_START and the like.
  uint32_t flags = 0;

 private:
  friend class Client;
  struct Tensor {
    std::string name;
    std::string datatype;
    std::vector<int64_t> shape;
    const void* data;
    size_t bytes;
  };

  std::string model_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

class Result {
 public:
  explicit Result(const oned_result* result) : result_(result, oned_result_free) {}

  int64_t version() const { return result_->version; }
  size_t size() const { return result_->output_count; }
  const oned_array& operator[](size_t index) const {
    if (index >= size()) throw Error(ONED_INVALID, "there is no output " + std::to_string(index));
    return result_->outputs[index];
  }
  /// A copy of an output's elements.
  template <class T>
  std::vector<T> values(size_t index) const {
    const oned_array& array = (*this)[index];
    if (datatype_of<T>() != array.datatype)
      throw Error(ONED_INVALID, std::string(array.name) + " is " + array.datatype);
    const T* first = static_cast<const T*>(array.data);
    return {first, first + array.bytes / sizeof(T)};
  }

 private:
  std::shared_ptr<const oned_result> result_;
};

/// Copies share one connection.
class Client {
 public:
  explicit Client(const char* address = nullptr) {
    oned_client* client = nullptr;
    check(oned_client_create(address, &client));
    client_.reset(client, oned_client_free);
  }

  void set_patience(std::chrono::milliseconds patience) {
    oned_client_set_patience(client_.get(), static_cast<uint32_t>(patience.count()));
  }

  std::shared_ptr<const oned_model> describe(const std::string& name) const {
    const oned_model* model = nullptr;
    check(oned_describe(client_.get(), name.c_str(), &model));
    return {model, oned_model_free};
  }

  /// See oned_buffer_create(). It keeps the connection.
  template <class T>
  std::shared_ptr<T[]> shared_buffer(size_t count) const {
    void* buffer = nullptr;
    check(oned_buffer_create(client_.get(), count * sizeof(T), &buffer));
    return {static_cast<T*>(buffer),
            [client = client_](T* it) { oned_buffer_free(client.get(), it); }};
  }

  Result infer(const Request& request) const {
    std::vector<oned_array> inputs;
    std::vector<oned_output> outputs;
    for (const auto& [name, datatype, shape, data, bytes] : request.inputs_) {
      inputs.push_back({name.c_str(), datatype.c_str(), shape.size(), shape.data(), data, bytes});
    }
    for (const Request::Tensor& output : request.outputs_) {
      outputs.push_back({output.name.c_str(), const_cast<void*>(output.data), output.bytes});
    }
    const oned_request plain = {
        sizeof(oned_request), request.model_.c_str(),
        request.version,      inputs.size(),
        inputs.data(),        outputs.size(),
        outputs.data(),       static_cast<uint64_t>(request.timeout.count()),
        request.sequence,     request.priority,
        request.flags};
    const oned_result* result = nullptr;
    check(oned_infer(client_.get(), &plain, &result));
    return Result(result);
  }

 private:
  std::shared_ptr<oned_client> client_;
};

}  // namespace oned::client

#endif
