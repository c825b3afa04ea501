#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "client/nnapi/include/NeuralNetworksEx.h"
#include "core/ir/tensor.h"

namespace oned {

/// Describes a network through NNAPI's calls, from our tensors.
class NnapiNetwork {
 public:
  NnapiNetwork() { ANeuralNetworksModel_create(&model); }
  ~NnapiNetwork() {
    ANeuralNetworksModel_free(model);
    ANeuralNetworksCompilation_free(compilation);
  }

  /// One of rank 0 becomes a scalar, and unknown sizes become 0.
  ANeuralNetworksOperandType type_of(const TensorType& type) {
    std::vector<uint32_t>& sizes = sizes_.emplace_back();
    for (const Dim& dim : type.shape) sizes.push_back(dim.value_or(0));
    const std::map<DType, std::pair<OperandCode, OperandCode>> codes = {
        {DType::kFloat32, {ANEURALNETWORKS_FLOAT32, ANEURALNETWORKS_TENSOR_FLOAT32}},
        {DType::kInt32, {ANEURALNETWORKS_INT32, ANEURALNETWORKS_TENSOR_INT32}},
        {DType::kBool, {ANEURALNETWORKS_BOOL, ANEURALNETWORKS_TENSOR_BOOL8}},
        {DType::kUInt8, {ANEURALNETWORKS_INT32, ANEURALNETWORKS_TENSOR_QUANT8_ASYMM}}};
    const Affine affine = type.quantization.affine();
    const bool has_scale = type.is_quantized() || type.dtype == DType::kUInt8;
    return {sizes.empty() ? codes.at(type.dtype).first : codes.at(type.dtype).second,
            static_cast<uint32_t>(sizes.size()), sizes.data(), has_scale ? affine.scale : 0,
            affine.zero_point};
  }

  uint32_t operand(const TensorType& type) {
    const ANeuralNetworksOperandType described = type_of(type);
    EXPECT_EQ(ANeuralNetworksModel_addOperand(model, &described), 0);
    return count_++;
  }

  uint32_t constant(const Tensor& tensor) {
    const uint32_t index = operand(tensor.type);
    const Bytes& data = kept_.emplace_back(tensor.data);
    EXPECT_EQ(ANeuralNetworksModel_setOperandValue(model, index, data.data(), data.size()), 0);
    return index;
  }

  uint32_t omitted() {
    const uint32_t index = operand({DType::kFloat32, Shape::unknown(1)});
    EXPECT_EQ(ANeuralNetworksModel_setOperandValue(model, index, nullptr, 0), 0);
    return index;
  }

  int add(int32_t code, const std::vector<uint32_t>& inputs, const std::vector<uint32_t>& outputs) {
    const auto add =
        code >= 50000 ? ANeuralNetworksModel_addOperationEx : ANeuralNetworksModel_addOperation;
    return add(model, code, inputs.size(), inputs.data(), outputs.size(), outputs.data());
  }

  /// Returns the first failure.
  int compile(const std::vector<uint32_t>& inputs, const std::vector<uint32_t>& outputs) {
    int result = ANeuralNetworksModel_identifyInputsAndOutputs(model, inputs.size(), inputs.data(),
                                                               outputs.size(), outputs.data());
    if (result == 0) result = ANeuralNetworksModel_finish(model);
    if (result == 0) result = ANeuralNetworksCompilation_create(model, &compilation);
    return result == 0 ? ANeuralNetworksCompilation_finish(compilation) : result;
  }

  std::shared_ptr<ANeuralNetworksExecution> execution() const {
    ANeuralNetworksExecution* execution = nullptr;
    EXPECT_EQ(ANeuralNetworksExecution_create(compilation, &execution), 0);
    return {execution, ANeuralNetworksExecution_free};
  }

  ANeuralNetworksModel* model = nullptr;
  ANeuralNetworksCompilation* compilation = nullptr;

 private:
  uint32_t count_ = 0;
  std::deque<std::vector<uint32_t>> sizes_;
  std::deque<Bytes> kept_;
};

}  // namespace oned
