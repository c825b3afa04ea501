#pragma once

#include "core/ops/elements.h"
#include "core/ops/strided_offset.h"

namespace oned {

/// Calls `visit(out, a, b)` with the index of each output element, and of the elements of inputs 0
/// and 1 that broadcast to it.
template <class Visit>
void for_each_broadcast(const Evaluation& io, const Visit& visit) {
  const Dims dims = io.output().dims();
  StridedOffset a = StridedOffset::broadcasting(io.input(0).dims(), dims);
  StridedOffset b = StridedOffset::broadcasting(io.input(1).dims(), dims);
  for (int64_t out = 0, count = dims.product(); out < count; ++out) visit(out, a.next(), b.next());
}

/// Writes `function(a, b)` for each pair of broadcast elements of inputs 0 and 1.
template <class In, class Out = In, class Function>
void broadcast_binary(const Evaluation& io, const Function& function) {
  const In *left = io.input(0).as<In>().data(), *right = io.input(1).as<In>().data();
  Out* output = io.output().as<Out>().data();
  for_each_broadcast(io, [&](int64_t out, int64_t a, int64_t b) {
    output[out] = static_cast<Out>(function(left[a], right[b]));
  });
}

/// The same for the real numbers of any of kRealTypes.
template <class Function>
void broadcast_reals(const Evaluation& io, const Function& function) {
  const TensorView left = io.input(0), right = io.input(1);
  const MutableTensorView output = io.output();
  if (left.dtype() == DType::kFloat32) return broadcast_binary<float>(io, function);
  for_each_broadcast(io, [&](int64_t out, int64_t a, int64_t b) {
    set_real(output, out, function(real_at(left, a), real_at(right, b)));
  });
}

/// The same for integers of any width, as int64. The output keeps the result's low bits.
template <class Function>
void broadcast_integers(const Evaluation& io, const Function& function) {
  const TensorView left = io.input(0), right = io.input(1);
  const MutableTensorView output = io.output();
  for_each_broadcast(io, [&](int64_t out, int64_t a, int64_t b) {
    set_integer(output, out, function(integer_at(left, a), integer_at(right, b)));
  });
}

/// The shape rule of an operator whose two inputs broadcast, and give their own type.
inline void infer_broadcast(Inference& io) {
  io.require_same_type(0, 1);
  io.set_output(0, io.type(0), broadcast(io.shape(0), io.shape(1)));
}

}  // namespace oned
