#pragma once

#include "core/ir/evaluation.h"
#include "core/ops/strided_offset.h"

namespace oned {

/// Writes `function(a, b)` for each pair of broadcast elements of inputs 0 and 1.
template <class In, class Out = In, class Function>
void broadcast_binary(const Evaluation& io, const Function& function) {
  const Dims dims = io.output().dims();
  const In *a = io.input(0).as<In>().data(), *b = io.input(1).as<In>().data();
  StridedOffset in_a = StridedOffset::broadcasting(io.input(0).dims(), dims);
  StridedOffset in_b = StridedOffset::broadcasting(io.input(1).dims(), dims);
  for (Out& out : io.output().as<Out>()) {
    out = static_cast<Out>(function(a[in_a.next()], b[in_b.next()]));
  }
}

}  // namespace oned
