#pragma once

// What the operators that only move elements share. They work on bytes, so each is compiled once.

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"

namespace oned {

constexpr TypeSet kMovableTypes = kAnyType | TypeSet{DType::kInt4, DType::kUInt4};

/// Whether both types give their integers the same meaning.
bool same_scale(const TensorType& a, const TensorType& b);
/// Whether an element must be converted on its way: each type has one scale, and they differ.
bool needs_rescaling(const TensorType& from, const TensorType& to);

/// Copies runs of elements between two tensors of one element type, rescaling where needed.
class ElementCopier {
 public:
  ElementCopier(const TensorView& from, const MutableTensorView& to)
      : from_(from),
        to_(to),
        size_(from.element_size()),
        rescales_(needs_rescaling(from.type(), to.type())) {}

  void operator()(int64_t source, int64_t target, int64_t count = 1) const;

 private:
  TensorView from_;
  MutableTensorView to_;
  int64_t size_;
  bool rescales_;
};

/// The positions of `dims`, laid into a tensor: position p is element `start` + p . `strides`.
struct StridedBox {
  Dims dims;
  Dims strides;
  int64_t start = 0;
};

/// Copies the box's elements of the source to consecutive ones of the target.
void read_box(const ElementCopier& copy, const StridedBox& box);
/// Copies consecutive elements of the source to the box's in the target.
void write_box(const ElementCopier& copy, const StridedBox& box);

/// Sets every element to the first of `value`.
void fill_with(const MutableTensorView& tensor, const TensorView& value);
/// Sets every element to the zero point, or to 0 if there is none.
void fill_with_zero(const MutableTensorView& tensor);
void clear_bytes(const MutableTensorView& tensor);

/// Fills output 0 from input 0, of the same rank: index i of an axis comes from `source(axis, i)`.
template <class Source>
void copy_remapped(const Evaluation& io, const Source& source) {
  const Dims dims = io.output().dims(), strides = io.input(0).dims().strides();
  const ElementCopier copy(io.input(0), io.output());
  for (int64_t target = 0, count = dims.product(); target < count; ++target) {
    int64_t offset = 0, rest = target;
    for (int axis = dims.size() - 1; axis >= 0; --axis) {
      offset += source(axis, rest % dims[axis]) * strides[axis];
      rest /= dims[axis];
    }
    copy(offset, target);
  }
}

}  // namespace oned
