#include "core/import/tensorflow/wire.h"

#include <climits>
#include <cstring>
#include <utility>

#include "core/import/tensorflow/source.h"
#include "core/ir/verifier.h"
#include "proto/models/tensorflow.pb.h"

namespace oned::tensorflow {
namespace {

/// The list's elements, or their low `size` bytes. Its last one fills the rest.
template <class List>
void expand(const List& items, int items_each, size_t size, const Buffer& out) {
  const size_t listed = items.size() / items_each, count = out.size() / size;
  require(listed <= count, "it lists ", listed, " elements for a tensor of ", count);
  for (size_t i = 0; listed > 0 && i < count; ++i)
    std::memcpy(out.data() + i * size, &items[std::min(i, listed - 1) * items_each], size);
}

Bytes listed_elements(const wire::Tensor& tensor, const TensorType& type) {
  Buffer out(type.bytes());
  const auto take = [&](const auto& items, int items_each = 1) {
    expand(items, items_each, element_size(type.dtype), out);
    return std::move(out).freeze();
  };
  using enum DType;
  if (type.dtype == kFloat32) return take(tensor.float_val());
  if (type.dtype == kFloat64) return take(tensor.double_val());
  if (type.dtype == kInt64) return take(tensor.int64_val());
  if (type.dtype == kUInt32) return take(tensor.uint32_val());
  if (type.dtype == kUInt64) return take(tensor.uint64_val());
  if (type.dtype == kBool) return take(tensor.bool_val());
  if (type.dtype == kComplex64) return take(tensor.scomplex_val(), 2);
  if (type.dtype == kComplex128) return take(tensor.dcomplex_val(), 2);
  return take(is_float(type.dtype) ? tensor.half_val() : tensor.int_val());
}

}  // namespace

DType dtype_of(int64_t code) {
  using enum DType;
  // By TensorFlow's numbers, from 1. Its quantized types are plain integers.
  constexpr DType kTypes[] = {kFloat32, kFloat64,   kInt32,   kUInt8,  kInt16,  kInt8,
                              kString,  kComplex64, kInt64,   kBool,   kInt8,   kUInt8,
                              kInt32,   kBFloat16,  kInt16,   kUInt16, kUInt16, kComplex128,
                              kFloat16, kResource,  kVariant, kUInt32, kUInt64};
  const int64_t plain = code > 100 ? code - 100 : code;
  require(0 < plain && plain <= std::ssize(kTypes), "element type ", code, " is not supported");
  const DType type = kTypes[plain - 1];
  require(type != kResource && type != kVariant, "a tensor of ", type, " is not supported");
  return type;
}

Shape read_shape(const wire::Shape& shape) {
  if (shape.unknown_rank()) return Shape::unranked();
  Shape result;
  for (const auto& axis : shape.dim())
    result.push_back(axis.size() < 0 ? Dim::unknown() : Dim(axis.size()));
  return result;
}

TensorType read_static_type(int64_t code, const wire::Shape& shape) {
  TensorType type{dtype_of(code), read_shape(shape)};
  require(type.shape.is_static(), "its value has shape ", type.shape);
  verify(type);
  return type;
}

Tensor read_tensor(const wire::Tensor& tensor, const std::shared_ptr<const void>& owner) {
  const TensorType type = read_static_type(tensor.dtype(), tensor.tensor_shape());
  // One listed element may stand for any number.
  require(type.bytes() <= INT_MAX, type, " is past the limit of 2 GiB for a constant");
  if (type.dtype == DType::kString) {
    require(tensor.tensor_content().empty(), "packed strings are not supported");
    std::vector<std::string_view> strings(tensor.string_val().begin(), tensor.string_val().end());
    strings.resize(type.elements(), strings.empty() ? "" : strings.back());
    size_t characters = 0;
    for (const std::string_view text : strings) characters += text.size();
    require(characters <= INT_MAX, "its strings are past the limit of 2 GiB for a constant");
    return Tensor::of_strings(type.shape.dims(), strings);
  }
  const std::string& raw = tensor.tensor_content();
  if (raw.empty()) return {type, listed_elements(tensor, type)};
  require(std::cmp_equal(raw.size(), type.bytes()), "it has ", raw.size(), " bytes, but ", type,
          " takes ", type.bytes());
  return {type, Bytes(owner, std::as_bytes(std::span(raw)))};
}

}  // namespace oned::tensorflow
