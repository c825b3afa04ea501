#include "server/serving/raw_tensors.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/ops/integer_math.h"

namespace oned {
namespace {

struct Spelling {
  DType type;
  std::string_view name;
};

constexpr Spelling kSpellings[] = {
    {DType::kFloat32, "FP32"},  {DType::kFloat16, "FP16"},  {DType::kFloat64, "FP64"},
    {DType::kBFloat16, "BF16"}, {DType::kBool, "BOOL"},     {DType::kString, "BYTES"},
    {DType::kInt8, "INT8"},     {DType::kInt16, "INT16"},   {DType::kInt32, "INT32"},
    {DType::kInt64, "INT64"},   {DType::kUInt8, "UINT8"},   {DType::kUInt16, "UINT16"},
    {DType::kUInt32, "UINT32"}, {DType::kUInt64, "UINT64"},
};

constexpr int64_t kMaxElements = int64_t{1} << 40;

Tensor strings_from_raw(const TensorType& type, std::string_view raw) {
  std::vector<std::string_view> strings;
  for (uint32_t size = 0; !raw.empty(); raw.remove_prefix(sizeof size + size)) {
    require(raw.size() >= sizeof size, "its bytes end inside a string's length");
    std::memcpy(&size, raw.data(), sizeof size);
    require(size <= raw.size() - sizeof size, "its bytes end inside a string");
    strings.push_back(raw.substr(sizeof size, size));
  }
  require(std::ssize(strings) == type.elements(), "shape ", type.shape, " has ", type.elements(),
          " strings, but ", strings.size(), " were sent");
  return Tensor::of_strings(type.shape.dims(), strings);
}

/// Calls `body(first, count, affine)` for each run of elements that share a scale.
template <class Body>
void for_each_scale(const TensorType& type, const Body& body) {
  const Quantization& grid = type.quantization;
  const int64_t total = type.elements();
  const int64_t run = grid.is_per_channel() ? type.shape.dims().strides()[grid.axis] : total;
  for (int64_t first = 0; first < total; first += run) {
    body(first, run, grid.affine(first / run % std::ssize(grid.scale)));
  }
}

}  // namespace

std::string_view protocol_name(DType type) {
  const auto* found = std::ranges::find(kSpellings, type, &Spelling::type);
  return found != std::end(kSpellings) ? found->name : "";
}

std::optional<DType> dtype_from_protocol(std::string_view name) {
  const auto* found = std::ranges::find(kSpellings, name, &Spelling::name);
  return found != std::end(kSpellings) ? std::optional(found->type) : std::nullopt;
}

Shape checked_shape(const int64_t* first, size_t rank) {
  require(rank <= kMaxRank, "its shape has ", rank, " axes, and the limit is ", kMaxRank);
  const Dims dims(first, first + rank);
  int64_t room = kMaxElements;
  for (const int64_t size : dims) {
    require(size >= 0, "its shape ", dims, " has a negative size");
    room /= std::max<int64_t>(size, 1);
  }
  require(room > 0, "its shape ", dims, " is too large");
  return Shape(dims);
}

void require_raw_size(const TensorType& type, size_t bytes) {
  require(std::cmp_equal(bytes, type.bytes()), protocol_name(type.dtype), type.shape, " takes ",
          type.bytes(), " bytes, but ", bytes, " were sent");
}

Tensor from_raw(TensorType type, std::string_view raw) {
  if (type.dtype == DType::kString) return strings_from_raw(type, raw);
  require_raw_size(type, raw.size());
  if (type.dtype != DType::kBool)
    return {std::move(type), {nullptr, std::as_bytes(std::span(raw))}};
  Buffer truths(raw.size());  // Kernels count on 0 and 1.
  std::ranges::transform(raw, truths.as<bool>().begin(), [](char byte) { return byte != 0; });
  return {std::move(type), std::move(truths).freeze()};
}

void append_string(std::string_view text, std::string& raw) {
  const auto size = static_cast<uint32_t>(text.size());
  raw.append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
}

void append_raw(const TensorView& tensor, std::string& raw) {
  if (tensor.dtype() != DType::kString) {
    raw.append(reinterpret_cast<const char*>(tensor.bytes()), tensor.span().size());
    return;
  }
  for (const std::string_view text : tensor.as<std::string_view>()) append_string(text, raw);
}

void quantize_floats(std::span<const float> reals, const MutableTensorView& quantized) {
  visit_type<int8_t, uint8_t, int16_t, uint16_t, int32_t>(quantized.dtype(), [&]<class T>(T) {
    T* out = quantized.as<T>().data();
    for_each_scale(quantized.type(), [&](int64_t first, int64_t count, Affine affine) {
      for (int64_t i = first; i < first + count; ++i) {
        out[i] = quantize<T>(reals[i], affine);
      }
    });
  });
}

void append_dequantized(const TensorView& quantized, std::string& raw) {
  std::vector<float> reals(quantized.elements());
  visit_integer(quantized.dtype(), [&]<class T>(T) {
    const T* in = quantized.as<T>().data();
    for_each_scale(quantized.type(), [&](int64_t first, int64_t count, Affine affine) {
      for (int64_t i = first; i < first + count; ++i) reals[i] = dequantize(in[i], affine);
    });
  });
  raw.append(reinterpret_cast<const char*>(reals.data()), reals.size() * sizeof(float));
}

}  // namespace oned
