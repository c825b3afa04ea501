#include "core/ops/elements.h"

#include "core/ops/integer_math.h"

namespace oned {

Affine affine_at(const TensorType& type, int64_t index) {
  const Quantization& q = type.quantization;
  if (!q.is_per_channel()) return q.affine();
  for (int axis = type.shape.rank() - 1; axis > q.axis; --axis) index /= type.shape[axis].value();
  return q.affine(index % std::ssize(q.scale));
}

float real_at(const TensorView& tensor, int64_t index) {
  if (tensor.dtype() == DType::kFloat32) return tensor.as<float>()[index];
  if (is_float(tensor.dtype())) return static_cast<float>(number_at(tensor, index));
  return dequantize(integer_at(tensor, index), affine_at(tensor.type(), index));
}

void set_real(const MutableTensorView& tensor, int64_t index, float value) {
  if (is_float(tensor.dtype())) return set_number(tensor, index, value);
  const auto [min, max] = integer_range(tensor.dtype());
  const int64_t q = quantize<int32_t>(value, affine_at(tensor.type(), index));
  set_integer(tensor, index, std::clamp(q, min, max));
}

void set_integer(const MutableTensorView& tensor, int64_t index, int64_t value) {
  if (tensor.dtype() == DType::kBool) {
    tensor.as<bool>()[index] = value != 0;
  } else if (tensor.element_size() == 0) {
    set_number(tensor, index, static_cast<double>(value & 15));
  } else {
    visit_integer(tensor.dtype(),
                  [&]<class T>(T) { tensor.as<T>()[index] = static_cast<T>(value); });
  }
}

bool is_plain_integer(const TensorType& type) {
  return is_integer(type.dtype) && (type.quantization.empty() || !is_narrow_integer(type.dtype));
}

void supports_reals(Inference& io, int i) {
  if (!is_integer(io.type(i))) return;
  needs_per_tensor_quantization(io, io.input(i));
  needs_per_tensor_quantization(io, io.declared(0));
}

void supports_reals_or_integers(Inference& io, int i) {
  if (!is_plain_integer(io.input(i)) || !is_plain_integer(io.declared(0))) supports_reals(io, i);
}

}  // namespace oned
