#pragma once

#include "core/ir/builder.h"

namespace oned::nnapi {

/// One operation while it is lowered. Each accessor fails if the operand is not of that kind.
class Call {
 public:
  using Values = std::vector<Value*>;

  /// `name` is that of the schema's operator which it mostly becomes.
  Call(Builder& builder, std::string_view name, const Values& inputs,
       const std::vector<TensorType>& declared)
      : builder_(builder), name_(name), inputs_(inputs), declared_(declared) {}

  std::string_view name() const { return name_; }
  int count() const { return static_cast<int>(inputs_.size()); }
  void require_count(std::initializer_list<int> allowed) const;
  const TensorType& declared(size_t output) const;

  Value* tensor(int place) const;
  /// Null if it is omitted.
  Value* optional(int place) const { return place < count() ? inputs_[place] : nullptr; }
  Values tensors(int how_many) const;
  /// Of constants.
  int64_t integer(int place) const;
  Dims integers(int place) const;
  float real(int place) const;
  Attribute activation(int place) const;

  Value* constant(const Tensor& tensor) const { return builder_.constant(tensor); }
  Value* scalar(float value) const { return constant(Tensor::of<float>({}, {value})); }
  /// A step on the way. It is on the scale of its first input.
  Value* add(std::string_view op, const Values& inputs, const Attributes& attributes = {}) const;
  Value* add_as(const TensorType& type, std::string_view op, const Values& inputs,
                const Attributes& attributes = {}) const;
  /// The operator of its own name, with the declared outputs.
  Values finish(const Values& inputs, const Attributes& attributes = {}) const;

 private:
  TensorView elements(int place) const;

  Builder& builder_;
  std::string_view name_;
  const Values& inputs_;
  const std::vector<TensorType>& declared_;
};

// In windows.cpp.
Call::Values lower_convolution(const Call& call);
Call::Values lower_transposed_convolution(const Call& call);
Call::Values lower_pool(const Call& call);
// In recurrent.cpp.
Call::Values lower_rnn(const Call& call);
Call::Values lower_lstm(const Call& call);

}  // namespace oned::nnapi
