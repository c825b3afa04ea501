// Neighbouring operators become one, or a simpler one does for a general one.

#include <cmath>

#include "core/ops/fully_connected.h"
#include "core/ops/reduction.h"
#include "core/passes/families.h"
#include "core/passes/patterns.h"

namespace oned {
namespace {

/// mean(mean(x, a), b) => mean(x, a and b)
Outcome merge_means(Rewriter& rw, Op<Mean> outer) {
  const Op<Mean> inner = producer<Mean>(outer.input());
  if (!inner) return kNoMatch;
  const std::optional<Dims> first = reduction_axes(inner.node());
  const std::optional<Dims> second = reduction_axes(outer.node());
  if (!first || !second) return declined("the axes are not known");
  if (!is_float32(outer.output())) return declined(kNotFloat);
  if (!inner.output()->has_one_use()) return declined(kSharedInside);
  if (inner->keep_dims != outer->keep_dims) return declined("only one of them keeps its axes");

  Dims axes;
  for (int axis = 0, place = 0; axis < inner.input()->shape().rank(); ++axis) {
    const bool in_first = std::ranges::count(*first, axis) > 0;
    if (in_first || std::ranges::count(*second, place) > 0) axes.push_back(axis);
    if (!in_first || inner->keep_dims) ++place;
  }
  return rw.replace(*outer, {inner.input(), rw.integers(axes)});
}

/// Whether multiplying or dividing the two keeps every number's magnitude within reach of floats.
bool are_moderate(const Value* a, const Value* b) {
  const auto is_moderate = [](float x) { return 1e-15F < std::abs(x) && std::abs(x) < 1e15F; };
  return std::ranges::all_of(a->data->as<float>(), is_moderate) &&
         std::ranges::all_of(b->data->as<float>(), is_moderate);
}

/// A MUL or DIV with one constant operand: x * c, x / c or c / x.
struct Scaling {
  Value* x = nullptr;
  Value* constant = nullptr;
  bool divides_by_constant = false;
  bool divides_by_x = false;

  template <class T>
  static Scaling of(Op<T> op) {
    if (!op || !is_float32(op.output())) return {};
    const auto [x, constant] = computed_and_constant(op.node());
    constexpr bool kDivides = std::is_same_v<T, Div>;
    return {x, constant, kDivides && constant == op.input(1), kDivides && x == op.input(1)};
  }
};

/// Two scalings in a row => one.
template <class Outer, class Inner>
Outcome merge_scalings(Rewriter& rw, Op<Outer> root) {
  const Scaling outer = Scaling::of(root);
  const Op<Inner> before = producer<Inner>(outer.x);
  const Scaling inner = Scaling::of(before);
  if (inner.x == nullptr) return kNoMatch;
  if (before->activation != Activation::kNone) return declined(kActivationBetween);
  if (!outer.x->has_one_use()) return declined(kSharedInside);
  Value *a = inner.constant, *b = outer.constant;
  if (!keeps_shape(a, b) && !keeps_shape(b, a)) return declined("the constants would grow");
  if (!rw.may_copy(a) || !rw.may_copy(b)) return declined(kSharedWeights);
  if (!are_moderate(a, b)) return declined("the constants' product may overflow or vanish");

  const bool a_divides = inner.divides_by_constant != outer.divides_by_x;
  Value* both = a_divides                   ? rw.add(Div{}, {b, a})
                : outer.divides_by_constant ? rw.add(Div{}, {a, b})
                                            : rw.add(Mul{}, {a, b});
  if (inner.divides_by_x != outer.divides_by_x) {
    return rw.replace(Div{{root->activation}}, {both, inner.x});
  }
  return rw.replace(Mul{{root->activation}}, {inner.x, both});
}

/// fc(x, v, a) + fc(x, w, b) => fc(x, v + w, a + b)
Outcome merge_parallel_layers(Rewriter& rw, Op<Add> add) {
  const auto left = producer<FullyConnected>(add.input(0));
  const auto right = producer<FullyConnected>(add.input(1));
  if (!left || !right || left.input() != right.input()) return kNoMatch;
  for (const Op<FullyConnected>& layer : {left, right}) {
    if (layer->activation != Activation::kNone) return declined(kActivationBetween);
    if (!layer.output()->has_one_use()) return declined(kSharedInside);
    if (!is_float_constant(layer.input(1)) ||
        (layer.input(2) && !is_float_constant(layer.input(2)))) {
      return declined("the weights are not float constants");
    }
    if (!rw.may_copy(layer.input(1))) return declined(kSharedWeights);
  }
  if (!left.input(1)->shape().same_as(right.input(1)->shape()) ||
      left.node().op.attributes() != right.node().op.attributes()) {
    return declined("the layers differ in shape");
  }
  Value *a = left.input(2), *b = right.input(2);
  if (a && b) a = rw.add(Add{}, {rw.reshape(a, {-1}), rw.reshape(b, {-1})});
  FullyConnected fused = *left;
  fused.activation = add->activation;
  return rw.replace(fused,
                    {left.input(), rw.add(Add{}, {left.input(1), right.input(1)}), a ? a : b});
}

Outcome split_evenly(Rewriter& rw, Op<SplitV> split) {
  if (!split.input(SplitV::kSizes)->is_constant()) return kNoMatch;
  const Value* axis = split.input(SplitV::kAxis);
  const int rank = split.input()->shape().rank();
  if (!axis->is_constant() || rank == 0) return kNoMatch;
  const int along = normalize_axis(integer_at(axis->view(), 0), rank);
  for (const Value* part : split.node().outputs()) {
    if (!part->shape()[along].same_as(split.output()->shape()[along])) {
      return declined("the parts may differ in size");
    }
  }
  return rw.replace(Split{split->num_splits}, {rw.scalar(along), split.input()});
}

constexpr Pass kPasses[] = {
    pass<merge_means>("fuse_mean_with_mean"),
    pass<merge_scalings<Mul, Mul>>("fuse_mul_with_mul"),
    pass<merge_scalings<Div, Mul>, merge_scalings<Mul, Div>>("fuse_mul_with_div"),
    pass<merge_parallel_layers>("fuse_horizontal_fc_layers"),
    pass<split_evenly>("substitute_splitv_to_split"),
};

}  // namespace

std::span<const Pass> merging_passes() { return kPasses; }

}  // namespace oned
