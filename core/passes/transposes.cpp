// Transposes merge, or vanish where they leave the elements in their order.

#include <algorithm>

#include "core/ops/movement.h"
#include "core/ops/reshaping.h"
#include "core/passes/families.h"
#include "core/rewrite/rewriter.h"

namespace oned {
namespace {

std::optional<Dims> permutation_of(Op<Transpose> transpose) {
  const Value* axes = transpose.input(1);
  if (!axes->is_constant()) return std::nullopt;
  return to_permutation(axes->view(), static_cast<int>(axes->type.elements()));
}

/// transpose(transpose(x, p), q) => transpose(x, p[q]), or x if that moves nothing.
Outcome merge_transposes(Rewriter& rw, Op<Transpose> outer) {
  const Op<Transpose> inner = producer<Transpose>(outer.input());
  if (!inner) return kNoMatch;
  const std::optional<Dims> p = permutation_of(inner), q = permutation_of(outer);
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
  const std::optional<Dims> permutation = permutation_of(transpose);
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
  const std::optional<Dims> p = permutation_of(first), q = permutation_of(last);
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

constexpr Pass kPasses[] = {
    pass<merge_transposes>("remove_redundant_transpose"),
    pass<drop_identity_transpose, drop_transposes_around_reshape>("remove_unnecessary_transpose"),
};

}  // namespace

std::span<const Pass> transpose_passes() { return kPasses; }

}  // namespace oned
