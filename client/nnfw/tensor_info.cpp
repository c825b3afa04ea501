#include "client/nnfw/tensor_info.h"

#include <utility>

namespace oned::nnfw {
namespace {

NNFW_TYPE type_of(DType type) {
  constexpr std::pair<DType, NNFW_TYPE> kTypes[] = {
      {DType::kFloat32, NNFW_TYPE_TENSOR_FLOAT32},
      {DType::kInt32, NNFW_TYPE_TENSOR_INT32},
      {DType::kUInt8, NNFW_TYPE_TENSOR_QUANT8_ASYMM},
      {DType::kBool, NNFW_TYPE_TENSOR_BOOL},
      {DType::kInt64, NNFW_TYPE_TENSOR_INT64},
      {DType::kInt8, NNFW_TYPE_TENSOR_QUANT8_ASYMM_SIGNED},
      {DType::kInt16, NNFW_TYPE_TENSOR_QUANT16_SYMM_SIGNED}};
  for (const auto& [ours, theirs] : kTypes) {
    if (ours == type) return theirs;
  }
  throw Failure(NNFW_STATUS_UNSUPPORTED_DATA_TYPE, concat("NNFW_TYPE has no ", type));
}

}  // namespace

nnfw_tensorinfo info_of(const TensorType& type) {
  require(type.shape.rank() <= NNFW_MAX_RANK, "shape ", type.shape, " is past NNFW_MAX_RANK");
  nnfw_tensorinfo info = {type_of(type.dtype), type.shape.rank()};
  for (int axis = 0; axis < info.rank; ++axis) {
    const int64_t size = type.shape[axis].value_or(1);
    require(std::in_range<int32_t>(size), "shape ", type.shape, " is past 32 bits");
    info.dims[axis] = static_cast<int32_t>(size);
  }
  return info;
}

Shape shape_of(const nnfw_tensorinfo& info) {
  require(0 <= info.rank && info.rank <= NNFW_MAX_RANK, "rank ", info.rank, " is outside [0, ",
          NNFW_MAX_RANK, "]");
  const Dims dims(info.dims, info.dims + info.rank);
  require(std::ranges::all_of(dims, [](int64_t size) { return size > 0; }), "shape ", dims,
          " has a size below 1");
  return Shape(dims);
}

}  // namespace oned::nnfw
