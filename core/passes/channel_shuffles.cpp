#include "core/passes/channel_shuffles.h"

#include "core/ops/indexing.h"
#include "core/ops/reshaping.h"
#include "core/passes/permutations.h"
#include "core/rewrite/driver.h"
#include "core/rewrite/rewriter.h"

namespace oned {
namespace {

/// For shapes of equally many elements: whether they must be equal.
bool holds_the_same(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank() || a.conflicts_with(b)) return false;
  int unsure = 0;
  for (int axis = 0; axis < a.rank(); ++axis) unsure += a[axis].same_as(b[axis]) ? 0 : 1;
  return unsure <= 1;
}

/// The axis of `whole` that `split` has as two.
std::optional<int> split_axis(const Shape& whole, const Shape& split, const Dims& order) {
  const auto axis = static_cast<int>(std::ranges::is_sorted_until(order) - order.begin()) - 1;
  if (!whole.has_rank() || split.rank() != whole.rank() + 1 || axis >= whole.rank())
    return std::nullopt;
  Dims swap = identity_permutation(split.rank());
  std::swap(swap[axis], swap[axis + 1]);
  const Shape merged =
      split.first(axis) + Shape{split[axis] * split[axis + 1]} + split.from(axis + 2);
  return order == swap && whole[axis].is_known() && split[axis].value_or(0) > 0 &&
                 holds_the_same(whole, merged)
             ? std::optional(axis)
             : std::nullopt;
}

Outcome gather_shuffle(Rewriter& rw, Op<Reshape> merge) {
  const Node* swap = merge.input()->has_one_use() ? merge.input()->producer() : nullptr;
  const std::optional<Dims> order = permutation_of(swap);
  const Op<Reshape> split = order ? producer<Reshape>(swap->input(0)) : Op<Reshape>();
  if (!split || !holds_the_same(split.input()->shape(), merge.output()->shape())) return kNoMatch;
  const std::optional<int> axis =
      split_axis(split.input()->shape(), split.output()->shape(), *order);
  if (!axis) return kNoMatch;
  const int64_t count = split.input()->shape()[*axis].value(),
                groups = split.output()->shape()[*axis].value();
  std::vector<int32_t> sources(count);
  for (int64_t i = 0; i < count; ++i)
    sources[i] = static_cast<int32_t>(i % groups * (count / groups) + i / groups);
  return rw.replace(Gather{.axis = *axis},
                    {split.input(), rw.constant(Tensor::of({count}, sources))});
}

constexpr Pass kShuffles = pass<gather_shuffle>("convert_nchw_to_nhwc");

}  // namespace

void gather_channel_shuffles(Model& model) { apply_passes(model, {&kShuffles, 1}); }

}  // namespace oned
