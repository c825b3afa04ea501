#include "core/ops/source_box.h"

#include "core/ops/movement.h"
#include "core/ops/rearrangement.h"
#include "core/ops/repetition.h"
#include "core/ops/slicing.h"
#include "core/ops/strided_offset.h"

namespace oned {

StridedBox permuted(const Dims& dims, const Dims& permutation) {
  StridedBox box;
  for (const int64_t axis : permutation) {
    box.dims.push_back(dims[axis]);
    box.strides.push_back(dims.strides()[axis]);
  }
  return box;
}

StridedBox source_box(const Node& node) {
  const Dims in = node.input(0)->shape().dims(), out = node.output()->shape().dims();
  const auto operand = [&](int i) { return to_dims(node.input(i)->view()); };
  if (node.as<Transpose>()) return permuted(in, to_permutation(node.input(1)->view(), in.size()));
  if (node.as<Slice>()) return Slice::region(in, operand(1), operand(2)).within(in);
  if (const auto* op = node.as<StridedSlice>())
    return op->region(in, operand(1), operand(2), operand(3)).within(in);
  if (node.as<BroadcastTo>()) return {out, broadcast_strides(in, out.size())};
  if (node.as<DepthToSpace>()) {
    const int64_t block = out[1] / in[1];
    return permuted({in[0] * in[1], in[2], block, block * out[3]}, {0, 2, 1, 3});
  }
  const int64_t block = in[1] / out[1];
  return permuted({out[0] * out[1], block, out[2], block * in[3]}, {0, 2, 1, 3});
}

}  // namespace oned
