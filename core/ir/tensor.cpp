#include "core/ir/tensor.h"

#include <bit>
#include <cmath>

#include "core/base/truncate_to.h"
#include "core/ir/lexer.h"

namespace oned {

std::ostream& operator<<(std::ostream& out, const TensorType& type) {
  out << short_name(type.dtype) << type.shape;
  const Quantization& q = type.quantization;
  if (q.empty()) return out;
  std::vector<std::string> scales;
  scales.reserve(q.scale.size());
  for (const float scale : q.scale) scales.push_back(spell_number(scale));
  if (!q.is_per_channel()) return out << " q(" << scales[0] << ", " << join(q.zero_point) << ')';
  return out << " q([" << join(scales) << "], [" << join(q.zero_point) << "], " << q.axis << ')';
}

int64_t integer_at(const TensorView& tensor, int64_t index) {
  if (tensor.dtype() == DType::kBool) return tensor.as<uint8_t>()[index] != 0;
  if (tensor.dtype() == DType::kInt4 || tensor.dtype() == DType::kUInt4) {
    const int nibble = tensor.as<uint8_t>()[index / 2] >> (index % 2 * 4) & 15;
    return tensor.dtype() == DType::kInt4 ? (nibble ^ 8) - 8 : nibble;
  }
  int64_t value = 0;
  visit_integer(tensor.dtype(), [&]<class T>(T) { value = +tensor.as<T>()[index]; });
  return value;
}

std::vector<int64_t> to_int64(const TensorView& tensor) {
  std::vector<int64_t> values(tensor.elements());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = integer_at(tensor, i);
  return values;
}

Dims to_dims(const TensorView& tensor) {
  Dims values;
  for (int64_t i = 0; i < tensor.elements(); ++i) values.push_back(integer_at(tensor, i));
  return values;
}

double number_at(const TensorView& tensor, int64_t index) {
  switch (tensor.dtype()) {
    case DType::kFloat32:
      return tensor.as<float>()[index];
    case DType::kFloat64:
      return tensor.as<double>()[index];
    case DType::kFloat16:
      return half_to_float(tensor.as<uint16_t>()[index]);
    case DType::kBFloat16:
      return std::bit_cast<float>(uint32_t{tensor.as<uint16_t>()[index]} << 16);
    default:
      return static_cast<double>(integer_at(tensor, index));
  }
}

void set_number(const MutableTensorView& tensor, int64_t index, double value) {
  const auto store = [&]<class T>(T) { tensor.as<T>()[index] = static_cast<T>(value); };
  if (tensor.dtype() == DType::kFloat16) {
    tensor.as<uint16_t>()[index] = float_to_half(static_cast<float>(value));
  } else if (tensor.dtype() == DType::kBFloat16) {
    const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
    const uint32_t to_nearest_even = std::isnan(value) ? 0 : 0x7fff + (bits >> 16 & 1);
    tensor.as<uint16_t>()[index] = static_cast<uint16_t>((bits + to_nearest_even) >> 16);
  } else if (tensor.dtype() == DType::kInt4 || tensor.dtype() == DType::kUInt4) {
    uint8_t& pair = tensor.as<uint8_t>()[index / 2];
    const int shift = index % 2 * 4;
    pair = (pair & ~(15 << shift)) | (truncate_to<int>(value) & 15) << shift;
  } else if (is_integer(tensor.dtype())) {
    visit_integer(tensor.dtype(),
                  [&]<class T>(T) { tensor.as<T>()[index] = truncate_to<T>(value); });
  } else {
    visit_type<float, double, bool>(tensor.dtype(), store);
  }
}

Tensor Tensor::of_dims(const Dims& values) {
  return of({values.size()}, std::vector<int32_t>(values.begin(), values.end()));
}

Tensor Tensor::copy_of(const TensorView& view) {
  if (view.dtype() == DType::kString) return of_strings(view.dims(), view.as<std::string_view>());
  return {view.type(), Bytes::copy_of(view.span())};
}

Tensor Tensor::of_strings(const Dims& dims, std::span<const std::string_view> strings) {
  assert(dims.product() == std::ssize(strings));
  size_t size = strings.size_bytes();
  for (const std::string_view text : strings) size += text.size();
  Buffer buffer(size);
  char* characters = buffer.as<char>().data() + strings.size_bytes();
  for (size_t i = 0; i < strings.size(); ++i) {
    buffer.as<std::string_view>()[i] = {characters, strings[i].size()};
    characters = std::ranges::copy(strings[i], characters).out;
  }
  return {{DType::kString, Shape(dims)}, std::move(buffer).freeze().slice(0, strings.size_bytes())};
}

Tensor random_tensor(const TensorType& type, Random& random) {
  if (type.dtype == DType::kString) {
    constexpr std::string_view kWords[] = {"", "one", "two", "one two", "three"};
    std::vector<std::string_view> words(type.elements());
    for (std::string_view& word : words) word = kWords[random.integer(0, std::ssize(kWords) - 1)];
    return Tensor::of_strings(type.shape.dims(), words);
  }
  if (type.dtype == DType::kComplex64 || type.dtype == DType::kComplex128) {
    const DType part = type.dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
    return {type, random_tensor({part, {type.elements(), 2}}, random).data};
  }
  if (is_float(type.dtype)) return random_tensor(type, random, -1, 1);
  if (!is_integer(type.dtype)) return random_tensor(type, random, 0, 1);
  if (element_size(type.dtype) > 2) {
    return type.is_quantized() ? random_tensor(type, random, -1000, 1000)
                               : random_tensor(type, random, 0, 100);
  }
  const auto [min, max] = integer_range(type.dtype);
  return random_tensor(type, random, min, max);
}

Tensor random_tensor(const TensorType& type, Random& random, double low, double high) {
  Buffer buffer(type.bytes());
  const MutableTensorView view(type, buffer.as<std::byte>());
  const bool real = is_float(type.dtype);
  for (int64_t i = 0, count = type.elements(); i < count; ++i) {
    set_number(view, i, real ? double{random.real(low, high)} : random.integer(low, high));
  }
  return {type, std::move(buffer).freeze()};
}

}  // namespace oned
