#include "client/nnapi/network.h"

#include <cmath>
#include <map>
#include <utility>

#include "client/nnapi/operations.h"
#include "core/ir/verifier.h"

namespace oned::nnapi {

TensorType type_of(const ANeuralNetworksOperandType& given) {
  struct Kind {
    int32_t code;
    DType dtype;
    bool is_tensor;
  };
  constexpr Kind kKinds[] = {{ANEURALNETWORKS_FLOAT32, DType::kFloat32, false},
                             {ANEURALNETWORKS_INT32, DType::kInt32, false},
                             {ANEURALNETWORKS_UINT32, DType::kUInt32, false},
                             {ANEURALNETWORKS_BOOL, DType::kBool, false},
                             {ANEURALNETWORKS_TENSOR_FLOAT32, DType::kFloat32, true},
                             {ANEURALNETWORKS_TENSOR_INT32, DType::kInt32, true},
                             {ANEURALNETWORKS_TENSOR_BOOL8, DType::kBool, true},
                             {ANEURALNETWORKS_TENSOR_QUANT8_ASYMM, DType::kUInt8, true},
                             {ANEURALNETWORKS_TENSOR_QUANT8_SYMM, DType::kInt8, true}};
  const Kind* kind = std::ranges::find(kKinds, given.type, &Kind::code);
  require(kind != std::end(kKinds), "there is no operand type ", given.type);
  require(kind->is_tensor || given.dimensionCount == 0, "a scalar has no dimensions");
  require(given.dimensionCount <= kMaxRank &&
              (given.dimensionCount == 0 || given.dimensions != nullptr),
          "its dimensions are null, or more than ", kMaxRank);
  TensorType type = {kind->dtype};
  if (kind->is_tensor && given.dimensionCount == 0) type.shape = Shape::unranked();
  for (const uint32_t size : std::span(given.dimensions, given.dimensionCount)) {
    type.shape.push_back(size == 0 ? Dim::unknown() : Dim(size));
  }
  const bool has_scale = given.scale > 0 && std::isfinite(given.scale);
  if (element_size(type.dtype) == 1 && type.dtype != DType::kBool) {
    const int highest = type.dtype == DType::kUInt8 ? 255 : 0;
    require(has_scale && 0 <= given.zeroPoint && given.zeroPoint <= highest,
            "it needs a positive scale, and a zero point in [0, ", highest, "]");
    type.quantization = Quantization::per_tensor({given.scale, given.zeroPoint});
  }
  if (given.type == ANEURALNETWORKS_TENSOR_INT32 && has_scale)
    type.quantization = Quantization::per_tensor({given.scale});
  verify(type);
  return type;
}

void Network::require_known(Indices indices) const {
  for (const uint32_t index : indices)
    require(index < operands_.size(), "there is no operand ", index);
}

void Network::define(Indices indices) {
  require_known(indices);
  std::set<uint32_t> seen;
  for (const uint32_t index : indices) {
    require(!operands_[index].is_defined && seen.insert(index).second, "operand ", index,
            " is defined twice");
  }
  for (const uint32_t index : indices) operands_[index].is_defined = true;
}

void Network::set_value(int32_t index, std::optional<Bytes> value) {
  const std::array indices = {static_cast<uint32_t>(index)};
  require_known(indices);
  Operand& operand = operands_[index];
  TensorType type = operand.type;
  if (value) {
    if (!type.shape.has_rank()) type.shape = Shape();
    require(type.shape.is_static() && std::cmp_equal(value->size(), type.bytes()), "operand ",
            index, " is ", type, ", which ", value->size(), " bytes do not fit");
  }
  // As on Android, a constant may be given again.
  if (!operand.value && !operand.is_omitted) define(indices);
  operand = {std::move(type), value, !value, true};
}

void Network::add_operation(int32_t code, Indices inputs, Indices outputs) {
  require_operation(code);
  require_known(inputs);
  require(!inputs.empty() && !outputs.empty(), "an operation needs inputs and outputs");
  define(outputs);
  operations_.push_back({code, {inputs.begin(), inputs.end()}, {outputs.begin(), outputs.end()}});
}

void Network::set_ports(Indices inputs, Indices outputs) {
  require(outputs_.empty(), "the inputs and outputs are identified already");
  require(!outputs.empty(), "a model needs an output");
  require_known(outputs);
  define(inputs);
  inputs_.assign(inputs.begin(), inputs.end());
  outputs_.assign(outputs.begin(), outputs.end());
}

std::vector<const Network::Operation*> Network::ordered() const {
  std::set<uint32_t> written;
  for (const Operation& operation : operations_)
    written.insert(operation.outputs.begin(), operation.outputs.end());
  std::multimap<uint32_t, size_t> readers;
  std::vector<int> awaited(operations_.size());
  std::vector<const Operation*> order;
  for (size_t i = 0; i < operations_.size(); ++i) {
    for (const uint32_t input : operations_[i].inputs) {
      require(operands_[input].is_defined, "nothing gives operand ", input, " a value");
      if (!written.contains(input)) continue;
      readers.emplace(input, i);
      ++awaited[i];
    }
    if (awaited[i] == 0) order.push_back(&operations_[i]);
  }
  for (size_t done = 0; done < order.size(); ++done) {
    for (const uint32_t output : order[done]->outputs) {
      for (auto [it, end] = readers.equal_range(output); it != end; ++it) {
        if (--awaited[it->second] == 0) order.push_back(&operations_[it->second]);
      }
    }
  }
  require(order.size() == operations_.size(), "the operations form a cycle");
  return order;
}

Model Network::lowered(const std::set<size_t>& omitted) const {
  require(!outputs_.empty(), "the inputs and outputs are not identified");
  Model model;
  Graph& graph = model.graphs.emplace_back();
  Builder builder(graph);
  std::vector<Value*> values(operands_.size());
  for (size_t place = 0; place < inputs_.size(); ++place) {
    const bool is_omitted = omitted.contains(place);
    Value* input = builder.input(concat("input ", place),
                                 is_omitted ? TensorType{DType::kBool, {0}} : input_type(place));
    if (!is_omitted) values[inputs_[place]] = input;
  }
  for (size_t index = 0; index < operands_.size(); ++index) {
    const Operand& operand = operands_[index];
    if (operand.value)
      values[index] = builder.constant({operand.type, *operand.value}, concat("operand ", index));
  }
  for (const Operation* operation : ordered()) {
    std::vector<Value*> inputs;
    std::vector<TensorType> declared;
    inputs.reserve(operation->inputs.size());
    declared.reserve(operation->outputs.size());
    for (const uint32_t index : operation->inputs) inputs.push_back(values[index]);
    for (const uint32_t index : operation->outputs) declared.push_back(operands_[index].type);
    const std::vector<Value*> results =
        with_context(concat("operation ", operation - operations_.data()),
                     [&] { return lower_operation(builder, operation->code, inputs, declared); });
    for (size_t i = 0; i < results.size(); ++i) values[operation->outputs[i]] = results[i];
  }
  for (const uint32_t index : outputs_) {
    require(values[index] != nullptr, "nothing gives output operand ", index, " a value");
    graph.add_output(values[index]);
  }
  graph.remove_dead();
  verify(model);
  return model;
}

}  // namespace oned::nnapi
