#pragma once

#include <span>
#include <vector>

#include "core/base/bytes.h"
#include "core/base/random.h"
#include "core/ir/dtype.h"
#include "core/ir/shape.h"

namespace oned {

/// real = scale * (q - zero_point)
struct Affine {
  float scale = 1;
  int32_t zero_point = 0;
  bool operator==(const Affine&) const = default;
};

/// One scale and zero point for the whole tensor, one per index of `axis`, or none.
struct Quantization {
  std::vector<float> scale;
  std::vector<int64_t> zero_point;
  int axis = 0;
  /// The ranges that calibration recorded. They have no part in the arithmetic or in comparisons.
  std::vector<float> min;
  std::vector<float> max;

  static Quantization per_tensor(Affine affine) { return {{affine.scale}, {affine.zero_point}}; }

  bool empty() const { return scale.empty(); }
  bool is_per_channel() const { return scale.size() > 1; }
  /// The parameters at this index of `axis`.
  Affine affine(int64_t channel = 0) const {
    if (empty()) return {};
    const int64_t index = is_per_channel() ? channel : 0;
    return {scale[index], static_cast<int32_t>(zero_point[index])};
  }

  bool operator==(const Quantization& other) const {
    return scale == other.scale && zero_point == other.zero_point &&
           (!is_per_channel() || axis == other.axis);
  }
};

struct TensorType {
  DType dtype = DType::kFloat32;
  Shape shape;
  Quantization quantization;

  bool is_quantized() const { return is_integer(dtype) && !quantization.empty(); }
  /// These need a static shape.
  int64_t elements() const { return shape.elements().value(); }
  int64_t bytes() const { return byte_size(dtype, elements()); }
};

/// As the text form has it: `i8[1, n, 3] q(0.5, -3)`.
std::ostream& operator<<(std::ostream& out, const TensorType& type);

/// Someone else's elements, of a static type. `Byte` is const for reading.
template <class Byte>
class BasicTensorView {
 public:
  BasicTensorView(const TensorType& type, std::span<Byte> bytes) : type_(&type), bytes_(bytes) {}

  const TensorType& type() const { return *type_; }
  DType dtype() const { return type_->dtype; }
  Dims dims() const { return type_->shape.dims(); }
  int rank() const { return type_->shape.rank(); }
  int64_t elements() const { return type_->elements(); }
  int64_t element_size() const { return oned::element_size(dtype()); }
  Affine affine(int64_t channel = 0) const { return type_->quantization.affine(channel); }

  std::span<Byte> span() const { return bytes_; }
  Byte* bytes() const { return bytes_.data(); }
  template <class T>
  auto as() const {
    using Element = std::conditional_t<std::is_const_v<Byte>, const T, T>;
    return std::span(reinterpret_cast<Element*>(bytes_.data()), bytes_.size() / sizeof(T));
  }

 private:
  const TensorType* type_;
  std::span<Byte> bytes_;
};
using TensorView = BasicTensorView<const std::byte>;
using MutableTensorView = BasicTensorView<std::byte>;

/// An element of an integer or bool tensor, whatever its width.
int64_t integer_at(const TensorView& tensor, int64_t index);
std::vector<int64_t> to_int64(const TensorView& tensor);
/// The elements of a short integer tensor, such as a shape or a list of axes.
Dims to_dims(const TensorView& tensor);
/// An element as stored, without dequantizing.
double number_at(const TensorView& tensor, int64_t index);
/// Stores `value`, which the element type must be able to hold.
void set_number(const MutableTensorView& tensor, int64_t index, double value);

/// A static type with its elements. Immutable and cheap to copy.
struct Tensor {
  TensorType type;
  Bytes data;

  template <class T>
  static Tensor of(const Dims& dims, const std::vector<T>& values) {
    assert(dims.product() == std::ssize(values));
    return {{kDTypeOf<T>, Shape(dims)}, Bytes::of(values)};
  }
  /// An int32 vector, as shapes, axes and permutations are stored.
  static Tensor of_dims(const Dims& values);

  /// Owns a copy of the elements, and of the characters of strings.
  static Tensor copy_of(const TensorView& view);
  static Tensor of_strings(const Dims& dims, std::span<const std::string_view> strings);

  TensorView view() const { return {type, data.span()}; }
};

/// Seeded elements: floats in [-1, 1), 8- and 16-bit integers over their whole range, wider
/// integers in [0, 100], or in [-1000, 1000] if quantized.
Tensor random_tensor(const TensorType& type, Random& random);
Tensor random_tensor(const TensorType& type, Random& random, double low, double high);

}  // namespace oned
