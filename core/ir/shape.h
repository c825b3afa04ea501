#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace oned {

constexpr int kMaxRank = 12;

/// One integer per axis: sizes, strides, an index or a permutation. Never allocates.
class Dims {
 public:
  using value_type = int64_t;

  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(values.begin(), values.end()) {}
  template <class Iterator>
  Dims(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(*first);
  }
  static Dims filled(int size, int64_t value);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return begin() + size_; }
  int64_t operator[](int axis) const { return values_[axis]; }
  int64_t& operator[](int axis) { return values_[axis]; }
  int64_t back() const { return values_[size_ - 1]; }
  /// Fails past kMaxRank.
  void push_back(int64_t value);

  Dims first(int count) const { return {begin(), begin() + count}; }
  Dims from(int axis) const { return {begin() + axis, end()}; }
  int64_t product() const;
  /// The row-major strides, in elements, of a tensor of these sizes.
  Dims strides() const;

  bool operator==(const Dims& other) const { return std::ranges::equal(*this, other); }

 private:
  std::array<int64_t, kMaxRank> values_{};
  int size_ = 0;
};

/// The size of an axis: a number, or unknown until the model runs. Unknown sizes that bear the same
/// symbol are equal.
class Dim {
 public:
  Dim(int64_t size) : size_(size) { assert(size >= 0); }
  static Dim unknown() { return {}; }
  static Dim symbol(std::string name);

  bool is_known() const { return size_ >= 0; }
  /// Whether the size is known to be `size`.
  bool is(int64_t size) const { return is_known() && size_ == size; }
  int64_t value() const {
    assert(is_known());
    return size_;
  }
  int64_t value_or(int64_t otherwise) const { return is_known() ? size_ : otherwise; }
  /// The symbol, or nothing.
  std::string_view name() const { return name_ ? std::string_view(*name_) : std::string_view(); }

  /// Whether both are provably equal, which a nameless unknown is not even with itself.
  bool same_as(const Dim& other) const;
  /// Whether both are provably unequal.
  bool conflicts_with(const Dim& other) const;

 private:
  Dim() = default;
  int64_t size_ = -1;
  std::shared_ptr<const std::string> name_;
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator*(const Dim& a, const Dim& b);
/// The better known of two sizes that must be equal. Fails if they conflict.
Dim unify(const Dim& a, const Dim& b);

/// A tensor's sizes. The default is a scalar's.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<Dim> dims) : dims_(dims) {}
  explicit Shape(std::vector<Dim> dims) : dims_(std::move(dims)) {}
  explicit Shape(const Dims& dims) : dims_(dims.begin(), dims.end()) {}
  /// Not even the number of axes is known.
  static Shape unranked();
  static Shape unknown(int rank) { return Shape(std::vector<Dim>(rank, Dim::unknown())); }

  bool has_rank() const { return has_rank_; }
  int rank() const { return static_cast<int>(dims_.size()); }
  bool is_static() const;
  const Dim& operator[](int axis) const { return dims_.at(axis); }
  Dim& operator[](int axis) { return dims_.at(axis); }
  const Dim& back() const { return (*this)[rank() - 1]; }
  auto begin() const { return dims_.begin(); }
  auto end() const { return dims_.end(); }
  void push_back(Dim dim) { dims_.push_back(std::move(dim)); }

  Shape first(int count) const { return Shape(std::vector(begin(), begin() + count)); }
  Shape from(int axis) const { return Shape(std::vector(begin() + axis, end())); }
  Dim elements() const;
  /// The sizes of a static shape.
  Dims dims() const;

  bool same_as(const Shape& other) const;
  bool conflicts_with(const Shape& other) const;

 private:
  std::vector<Dim> dims_;
  bool has_rank_ = true;
};

/// The axes of `a`, then those of `b`.
Shape operator+(Shape a, const Shape& b);
Shape unify(const Shape& a, const Shape& b);
/// NumPy's rule. Fails if the shapes cannot broadcast.
Shape broadcast(const Shape& a, const Shape& b);
/// Counts a negative axis from the end. Fails if it is out of range.
int normalize_axis(int64_t axis, int rank);

std::ostream& operator<<(std::ostream& out, const Dims& dims);
std::ostream& operator<<(std::ostream& out, const Dim& dim);
std::ostream& operator<<(std::ostream& out, const Shape& shape);

}  // namespace oned
