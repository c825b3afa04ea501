#include "core/ir/shape.h"

#include <functional>
#include <numeric>

#include "core/base/error.h"
#include "core/ir/lexer.h"

namespace oned {

Dims Dims::filled(int size, int64_t value) {
  Dims dims;
  while (dims.size() < size) dims.push_back(value);
  return dims;
}

void Dims::push_back(int64_t value) {
  require(size_ < kMaxRank, "a tensor may have at most ", kMaxRank, " axes");
  values_[size_++] = value;
}

int64_t Dims::product() const {
  return std::accumulate(begin(), end(), int64_t{1}, std::multiplies());
}

Dims Dims::strides() const {
  Dims strides = filled(size_, 1);
  for (int axis = size_ - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * values_[axis];
  return strides;
}

Dim Dim::symbol(std::string name) {
  Dim dim;
  if (!name.empty()) dim.name_ = std::make_shared<const std::string>(std::move(name));
  return dim;
}

bool Dim::same_as(const Dim& other) const {
  return is_known() ? other.is(size_) : name_ && name() == other.name();
}

bool Dim::conflicts_with(const Dim& other) const {
  return is_known() && other.is_known() && size_ != other.size_;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is(0)) return b;
  if (b.is(0)) return a;
  if (!a.is_known() || !b.is_known()) return Dim::unknown();
  int64_t sum = 0;
  require(!__builtin_add_overflow(a.value(), b.value(), &sum), "a size overflows 64 bits");
  return sum;
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is(1) || b.is(0)) return b;
  if (b.is(1) || a.is(0)) return a;
  if (!a.is_known() || !b.is_known()) return Dim::unknown();
  int64_t product = 0;
  require(!__builtin_mul_overflow(a.value(), b.value(), &product), "a size overflows 64 bits");
  return product;
}

Dim unify(const Dim& a, const Dim& b) {
  require(!a.conflicts_with(b), "sizes ", a, " and ", b, " must be equal");
  return a.is_known() || (!b.is_known() && !a.name().empty()) ? a : b;
}

Shape Shape::unranked() {
  Shape shape;
  shape.has_rank_ = false;
  return shape;
}

bool Shape::is_static() const { return has_rank_ && std::ranges::all_of(dims_, &Dim::is_known); }

Dim Shape::elements() const {
  return has_rank_ ? std::accumulate(begin(), end(), Dim(1), std::multiplies()) : Dim::unknown();
}

Dims Shape::dims() const {
  assert(has_rank_);
  Dims dims;
  for (const Dim& dim : dims_) dims.push_back(dim.value());
  return dims;
}

bool Shape::same_as(const Shape& other) const {
  return has_rank_ && other.has_rank_ && std::ranges::equal(dims_, other.dims_, &Dim::same_as);
}

bool Shape::conflicts_with(const Shape& other) const {
  return has_rank_ && other.has_rank_ &&
         !std::ranges::equal(dims_, other.dims_, std::not_fn(&Dim::conflicts_with));
}

Shape operator+(Shape a, const Shape& b) {
  for (const Dim& dim : b) a.push_back(dim);
  return a;
}

Shape unify(const Shape& a, const Shape& b) {
  require(!a.conflicts_with(b), "shapes ", a, " and ", b, " must be equal");
  if (!a.has_rank()) return b;
  Shape both = a;
  for (int axis = 0; axis < b.rank(); ++axis) both[axis] = unify(a[axis], b[axis]);
  return both;
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    Dim& dim = result[result.rank() - shorter.rank() + axis];
    const Dim& other = shorter[axis];
    if (other.is(1) || dim.same_as(other)) continue;
    require(dim.is(1) || !dim.conflicts_with(other), "shapes ", a, " and ", b, " do not broadcast");
    if (dim.is(1) || other.is_known()) {
      dim = other;
    } else if (!dim.is_known()) {
      dim = Dim::unknown();  // Either may turn out to be 1.
    }
  }
  return result;
}

int normalize_axis(int64_t axis, int rank) {
  require(-rank <= axis && axis < rank, "axis ", axis, " is out of range for rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::ostream& operator<<(std::ostream& out, const Dims& dims) {
  return out << '[' << join(dims) << ']';
}

std::ostream& operator<<(std::ostream& out, const Dim& dim) {
  if (dim.is_known()) return out << dim.value();
  return out << (dim.name().empty() ? "?" : spell_name(dim.name()));
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  return out << '[' << (shape.has_rank() ? join(shape) : "*") << ']';
}

}  // namespace oned
