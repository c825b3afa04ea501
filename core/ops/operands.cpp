#include "core/ops/operands.h"

namespace oned {

void require_integers(const Inference& io, int i) {
  require(is_integer(io.type(i)), "input ", i, " is ", io.type(i), ", but must hold integers");
}

void require_integers(const Inference& io, int i, const Shape& shape) {
  require_integers(io, i);
  require(!io.shape(i).conflicts_with(shape), "input ", i, " has shape ", io.shape(i),
          ", but needs ", shape);
}

void require_one_element(const Inference& io, int i) {
  require(!io.shape(i).elements().conflicts_with(1), "input ", i, " has shape ", io.shape(i),
          ", but needs one element");
}

std::optional<int64_t> constant_integer(const Inference& io, int i) {
  require_one_element(io, i);
  const std::optional<Dims> values = io.constant_dims(i);
  return values ? std::optional((*values)[0]) : std::nullopt;
}

Dim size_in(const Inference& io, int i) {
  const std::optional<int64_t> size = constant_integer(io, i);
  if (!size) return Dim::unknown();
  require(*size >= 0, "input ", i, " is ", *size, ", but a size cannot be negative");
  return *size;
}

Shape listed_shape(const Inference& io, int i) {
  const int64_t rank = io.shape(i, 1)[0].value_or(-1);
  require(rank <= kMaxRank, "rank ", rank, " is past the limit of ", kMaxRank);
  const std::optional<Dims> sizes = io.constant_dims(i);
  if (!sizes) return rank < 0 ? Shape::unranked() : Shape::unknown(static_cast<int>(rank));
  for (const int64_t size : *sizes) require(size >= 0, "shape ", *sizes, " has a negative size");
  return Shape(*sizes);
}

int64_t index_at(const TensorView& indices, int64_t position, int64_t length) {
  const int64_t index = integer_at(indices, position);
  require(0 <= index && index < length, "index ", index, " is outside [0, ", length, ")");
  return index;
}

int64_t position_at(const TensorView& indices, int64_t first, const Dims& dims) {
  int64_t position = 0;
  for (const int64_t length : dims)
    position = position * length + index_at(indices, first++, length);
  return position;
}

Dim divide_exactly(const Dim& size, int64_t divisor) {
  if (divisor == 1) return size;
  if (!size.is_known()) return Dim::unknown();
  require(size.value() % divisor == 0, "size ", size, " is not a multiple of ", divisor);
  return size.value() / divisor;
}

Shape with_axis(const Shape& shape, int axis, const Dim& size) {
  return shape.first(axis) + Shape{size} + shape.from(axis);
}

Shape without_axis(const Shape& shape, int axis) {
  return shape.first(axis) + shape.from(axis + 1);
}

DType index_type(const Inference& io, int i, TypeSet types) {
  const DType declared = io.declared(i).dtype;
  return types.contains(declared) ? declared : DType::kInt32;
}

}  // namespace oned
