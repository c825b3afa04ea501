#pragma once

#include <set>

#include "client/nnapi/include/NeuralNetworksEx.h"
#include "core/ir/model.h"

namespace oned::nnapi {

/// Fails as bad input unless NNAPI allows it.
TensorType type_of(const ANeuralNetworksOperandType& type);

/// A model as NNAPI's calls describe it. Each method fails as bad input, and then changes nothing.
class Network {
 public:
  struct Operand {
    TensorType type;
    std::optional<Bytes> value;
    bool is_omitted = false;
    /// Whether it is a constant, an input or an operation's output yet.
    bool is_defined = false;
  };
  struct Operation {
    int32_t code;
    std::vector<uint32_t> inputs;
    std::vector<uint32_t> outputs;
  };
  using Indices = std::span<const uint32_t>;

  void add_operand(TensorType type) { operands_.push_back({std::move(type)}); }
  /// Without a value it is omitted.
  void set_value(int32_t index, std::optional<Bytes> value);
  void add_operation(int32_t code, Indices inputs, Indices outputs);
  void set_ports(Indices inputs, Indices outputs);

  /// `omitted` are places among the inputs. They stay in the model, unused.
  Model lowered(const std::set<size_t>& omitted) const;

  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return outputs_.size(); }
  const TensorType& input_type(size_t place) const { return operands_[inputs_[place]].type; }
  const TensorType& output_type(size_t place) const { return operands_[outputs_[place]].type; }

 private:
  void require_known(Indices indices) const;
  void define(Indices indices);
  /// Each after those that write its inputs.
  std::vector<const Operation*> ordered() const;

  std::vector<Operand> operands_;
  std::vector<Operation> operations_;
  std::vector<uint32_t> inputs_;
  std::vector<uint32_t> outputs_;
};

}  // namespace oned::nnapi
