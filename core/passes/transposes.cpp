// Transposes merge, move on, or vanish where they leave the elements in their order.

#include <algorithm>

#include "core/ops/indexing.h"
#include "core/ops/movement.h"
#include "core/ops/reduction.h"
#include "core/ops/reshaping.h"
#include "core/passes/families.h"
#include "core/passes/patterns.h"
#include "core/passes/permutations.h"

namespace oned {
namespace {

/// transpose(transpose(x, p), q) => transpose(x, p[q]), or x if that moves nothing.
Outcome merge_transposes(Rewriter& rw, Op<Transpose> outer) {
  const Op<Transpose> inner = producer<Transpose>(outer.input());
  if (!inner) return kNoMatch;
  const std::optional<Dims> p = permutation_of(&inner.node()), q = permutation_of(&outer.node());
  if (!p || !q) return declined("a permutation is not constant");
  require(p->size() == q->size(), "permutation ", *q, " cannot follow ", *p);

  Dims both;
  for (const int64_t axis : *q) both.push_back((*p)[axis]);
  if (std::ranges::is_sorted(both)) {
    if (const Outcome outcome = rw.bypass(inner.input()); outcome.fired) return outcome;
  }
  return rw.replace(Transpose{}, {inner.input(), rw.constant(Tensor::of_dims(both))});
}

/// transpose(x, [0, 1, ...]) => x
Outcome drop_identity_transpose(Rewriter& rw, Op<Transpose> transpose) {
  const std::optional<Dims> permutation = permutation_of(&transpose.node());
  if (!permutation || !std::ranges::is_sorted(*permutation)) return kNoMatch;
  return rw.bypass(transpose.input());
}

/// `length` elements of the original tensor that lie `stride` apart.
struct Run {
  int64_t length;
  int64_t stride;
};

/// How a transposed tensor goes through the original's elements, outermost run first.
std::vector<Run> runs_of(const Dims& dims, const Dims& permutation) {
  const Dims strides = dims.strides();
  std::vector<Run> runs;
  for (const int64_t axis : permutation) {
    if (dims[axis] == 1) continue;
    Run run{dims[axis], strides[axis]};
    if (!runs.empty() && runs.back().stride == run.length * run.stride) {
      run.length *= runs.back().length;
      runs.pop_back();
    }
    runs.push_back(run);
  }
  return runs;
}

/// Whether cutting `runs` into axes of sizes `dims`, and permuting those, restores the original's
/// order.
bool restores_order(std::vector<Run> runs, const Dims& dims, const Dims& permutation) {
  std::vector<std::vector<Run>> axes(dims.size());  // Each has its innermost run first.
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    for (int64_t left = dims[axis]; left > 1;) {
      Run& run = runs.back();
      const int64_t length = std::min(left, run.length);
      if (left % length != 0 || run.length % length != 0) return false;
      axes[axis].push_back({length, run.stride});
      left /= length;
      run = {run.length / length, run.stride * length};
      if (run.length == 1) runs.pop_back();
    }
  }
  int64_t dense_stride = 1;
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    for (const Run& run : axes[permutation[axis]]) {
      if (run.stride != dense_stride) return false;
      dense_stride *= run.length;
    }
  }
  return true;
}

/// transpose(reshape(transpose(x))) => reshape(x), where the second undoes the first.
Outcome drop_transposes_around_reshape(Rewriter& rw, Op<Transpose> last) {
  const Op<Reshape> reshape = producer<Reshape>(last.input());
  const Op<Transpose> first = reshape ? producer<Transpose>(reshape.input()) : Op<Transpose>();
  if (!first) return kNoMatch;
  const std::optional<Dims> p = permutation_of(&first.node()), q = permutation_of(&last.node());
  if (!p || !q) return declined("a permutation is not constant");
  const Shape &source = first.input()->shape(), &middle = reshape.output()->shape();
  const bool is_computed = reshape.input(1) && !reshape.input(1)->is_constant();
  if (is_computed || !source.is_static() || !middle.is_static()) {
    return declined("a size is unknown");
  }
  const Dims dims = middle.dims();
  if (dims.product() == 0 || !source.elements().is(dims.product())) return kNoMatch;
  if (!restores_order(runs_of(source.dims(), *p), dims, *q)) {
    return declined("the elements end in another order");
  }

  Dims sizes;
  for (const int64_t axis : *q) sizes.push_back(dims[axis]);
  return rw.replace_with_reshape(first.input(), sizes);
}

/// mean(transpose(x)) => mean(x), where the axes that are left come out the same.
Outcome drop_transpose_before_mean(Rewriter& rw, Op<Mean> mean) {
  const Op<Transpose> transpose = producer<Transpose>(mean.input());
  if (!transpose) return kNoMatch;
  const std::optional<Dims> permutation = permutation_of(&transpose.node());
  const std::optional<Dims> axes = reduction_axes(mean.node());
  if (!permutation || !axes) return declined("the axes are not known");
  if (mean.input()->type.quantization != transpose.input()->type.quantization) return kNoMatch;
  Dims reduced, kept;
  bool moves_kept_axis = false;
  for (int axis = 0; axis < permutation->size(); ++axis) {
    const bool is_reduced = std::ranges::count(*axes, axis) > 0;
    (is_reduced ? reduced : kept).push_back((*permutation)[axis]);
    moves_kept_axis |= !is_reduced && (*permutation)[axis] != axis;
  }
  if (mean->keep_dims ? moves_kept_axis : !std::ranges::is_sorted(kept)) {
    return declined("the axes that are left would be in other places");
  }
  return rw.replace(*mean, {transpose.input(), rw.integers(reduced)});
}

/// The permutation of the TRANSPOSE that writes `value`, if that may move on. One that follows
/// another stays, or all of a chain would travel to its end.
std::optional<Dims> movable_permutation(const Value* value) {
  const Op<Transpose> transpose = producer<Transpose>(value);
  if (!transpose || producer<Transpose>(transpose.input()) ||
      transpose.input()->type.quantization != value->type.quantization) {
    return std::nullopt;
  }
  return permutation_of(&transpose.node());
}

/// Lets the root's operator take `inputs`, with the transpose after it.
Outcome transpose_after(Rewriter& rw, const Node& root, const std::vector<Value*>& inputs,
                        const Dims& permutation) {
  return rw.replace(Transpose{},
                    {rw.add(root.op, inputs, {like(root.output())}), rw.integers(permutation)});
}

/// f(transpose(x, p), transpose(y, p), c) => transpose(f(x, y, c transposed back), p)
Outcome forward_past_elementwise(Rewriter& rw, Node& node) {
  if (node.op.def().kind != OpKind::kElementwise) return kNoMatch;
  std::vector<Value*> inputs = inputs_of(node);
  const auto computed = std::ranges::find_if_not(inputs, &Value::is_constant);
  const auto permutation = computed != inputs.end() ? movable_permutation(*computed) : std::nullopt;
  if (!permutation || node.output()->type.quantization.is_per_channel()) return kNoMatch;
  const int rank = permutation->size();
  for (const Value* input : inputs) {
    if (input->type.quantization.is_per_channel() ||
        (input->is_constant() ? input->shape().rank() > rank
                              : movable_permutation(input) != permutation)) {
      return declined("another operand is not transposed alike");
    }
  }
  for (Value*& input : inputs) {
    if (!input->is_constant()) {
      input = input->producer()->input(0);
    } else if (input->type.elements() != 1) {
      const Shape ones(Dims::filled(rank - input->shape().rank(), 1));
      input = rw.add(Transpose{}, {rw.reshape(input, (ones + input->shape()).dims()),
                                   rw.integers(inverse_of(*permutation))});
    }
  }
  return transpose_after(rw, node, inputs, *permutation);
}

template <class Padding>
Outcome forward_past_pad(Rewriter& rw, Op<Padding> pad) {
  const std::optional<Dims> permutation = movable_permutation(pad.input());
  if (!permutation || !pad.input(1)->is_constant()) return kNoMatch;
  if (pad.output()->type.quantization.is_per_channel()) return kNoMatch;
  std::vector<Value*> inputs = inputs_of(pad.node());
  inputs[0] = pad.input()->producer()->input(0);
  inputs[1] = rw.add(Gather{}, {inputs[1], rw.integers(inverse_of(*permutation))});
  return transpose_after(rw, pad.node(), inputs, *permutation);
}

constexpr Pass kPasses[] = {
    pass<drop_transpose_before_mean>("fuse_transpose_with_mean"),
    pass<forward_past_elementwise, forward_past_pad<Pad>, forward_past_pad<PadV2>>(
        "forward_transpose_op")
        .in(Phase::kLast),
    pass<merge_transposes>("remove_redundant_transpose"),
    pass<drop_identity_transpose, drop_transposes_around_reshape>("remove_unnecessary_transpose"),
};

}  // namespace

std::span<const Pass> transpose_passes() { return kPasses; }

}  // namespace oned
