// A batch normalization ahead of a RELU, as in pre-activation ResNets, follows no convolution that
// could absorb it. Its factor moves into the convolutions after it, and its shift into those
// before.

#include <cmath>

#include "core/ops/activation.h"
#include "core/ops/convolution.h"
#include "core/ops/pooling.h"
#include "core/ops/reduction.h"
#include "core/passes/families.h"
#include "core/passes/patterns.h"

namespace oned {
namespace {

/// Stands in for a factor that is not positive.
constexpr float kTinyFactor = 1e-10F;
/// A larger shift would round away the values that it is added to and taken from again.
constexpr float kLargestBorrowedShift = 64;
constexpr int kMaxWalk = 8;

bool has_negatives(const Value* constant) {
  return std::ranges::any_of(constant->data->as<float>(), [](float x) { return x < 0; });
}

/// `factors` with kTinyFactor for those that `is_unfit`.
Value* with_tiny(Rewriter& rw, const Value* factors, bool (*is_unfit)(float)) {
  const std::span<const float> old = factors->data->as<float>();
  std::vector<float> fresh(old.begin(), old.end());
  std::ranges::replace_if(fresh, is_unfit, kTinyFactor);
  return rw.constant(Tensor::of(factors->shape().dims(), fresh));
}

Outcome make_factors_positive(Rewriter& rw, Op<Add> add) {
  const BatchNorm norm = BatchNorm::ending_in(add);
  if (!norm.x || add->activation != Activation::kRelu) return kNoMatch;
  if (const auto why = norm.obstacle(); !why.empty()) return declined(why);
  if (!has_negatives(norm.factor)) return kNoMatch;
  Value* factor = with_tiny(rw, norm.factor, [](float x) { return x < 0; });
  return rw.replace(*add, {rw.add(Mul{}, {norm.x, factor}), norm.shift});
}

/// relu(x * gamma + beta) => relu(x + beta / gamma) * gamma
Outcome scale_last(Rewriter& rw, Op<Add> add) {
  const BatchNorm norm = BatchNorm::ending_in(add);
  if (!norm.x || add->activation != Activation::kRelu) return kNoMatch;
  if (const auto why = norm.obstacle(); !why.empty()) return declined(why);
  if (has_negatives(norm.factor)) return declined("a factor is negative");
  Value* factor = with_tiny(rw, norm.factor, [](float x) { return x < kTinyFactor; });
  return rw.replace(Mul{}, {rw.add(*add, {norm.x, rw.add(Div{}, {norm.shift, factor})}), factor});
}

bool has_float_constants(Op<Conv2D> conv) {
  return is_float_constant(conv.input(1)) && (!conv.input(2) || is_float_constant(conv.input(2)));
}

/// A MEAN that leaves the channels where they are.
bool keeps_channels(const Node& node) {
  const std::optional<Dims> axes = node.as<Mean>() ? reduction_axes(node) : std::nullopt;
  return axes && node.as<Mean>()->keep_dims && std::ranges::count(*axes, 3) == 0 &&
         node.output()->has_one_use();
}

/// Whether the use is the image of a convolution that can take a factor, directly or past a MEAN.
bool takes_factor(Use use) {
  if (use.node && use.index == 0 && keeps_channels(*use.node)) use = use.node->output()->uses()[0];
  if (!use.node || use.index != 0 || !use.node->as<Conv2D>()) return false;
  const Op<Conv2D> conv(*use.node);
  const Shape& image = conv.input()->shape();
  return has_float_constants(conv) && image.has_rank() &&
         image[3].same_as(conv.input(1)->shape()[3]);
}

/// conv(rectified * gamma, w) => conv(rectified, w * gamma)
Outcome scale_next_layer(Rewriter& rw, Op<Conv2D> conv) {
  const Op<Mean> mean = producer<Mean>(conv.input());
  const Op<Mul> mul = plain_producer<Mul>(mean ? mean.input() : conv.input());
  if (!mul) return kNoMatch;
  auto [x, factor] = computed_and_constant(mul.node());
  const Op<Add> add = producer<Add>(x);
  if (!(add && add->activation == Activation::kRelu) && !producer<Relu>(x)) return kNoMatch;
  if (!is_float32(x) || !is_per_channel(factor, x) || !is_finite(factor)) return kNoMatch;
  if (!std::ranges::all_of(mul.output()->uses(), takes_factor)) {
    return declined("not every user is a convolution that can take the factor");
  }
  if (mean) x = rw.add(*mean, {x, mean.input(1)});
  return rw.replace(*conv, {x, rw.add(Mul{}, {conv.input(1), factor}), conv.input(2)});
}

/// Whether a convolution's bias can add to `x`, through MAX_POOL_2Ds and ADDs. Not through a PAD,
/// whose border would get no shift.
bool takes_shift(const Value* x, int depth = kMaxWalk) {
  if (!x->has_one_use() || depth == 0) return false;
  if (const auto conv = plain_producer<Conv2D>(x)) return has_float_constants(conv);
  if (const auto pool = plain_producer<MaxPool2D>(x)) return takes_shift(pool.input(), depth - 1);
  const Op<Add> add = plain_producer<Add>(x);
  return add && std::ranges::any_of(add.node().inputs(), [&](const Value* term) {
           return term->shape().rank() == 4 && x->shape().rank() == 4 &&
                  term->shape()[3].same_as(x->shape()[3]) && takes_shift(term, depth - 1);
         });
}

/// The operand of an ADD that takes_shift(), or -1.
int shiftable_side(Op<Add> add) {
  for (const int side : {0, 1}) {
    const Shape &term = add.input(side)->shape(), &sum = add.output()->shape();
    if (term.rank() == 4 && sum.rank() == 4 && term[3].same_as(sum[3]) &&
        takes_shift(add.input(side))) {
      return side;
    }
  }
  return -1;
}

/// x + shift, for an `x` that takes_shift().
Value* shifted(Rewriter& rw, const Value* x, Value* shift) {
  Node& node = *x->producer();
  std::vector<Value*> inputs = inputs_of(node);
  if (node.as<Conv2D>()) {
    shift = spread(rw, shift, node.input(1)->shape()[0].value());
    inputs.resize(3);
    inputs[2] = inputs[2] ? rw.add(Add{}, {rw.reshape(inputs[2], {-1}), shift}) : shift;
  } else {
    const int side = node.as<Add>() ? shiftable_side(Op<Add>(node)) : 0;
    inputs[side] = shifted(rw, inputs[side], shift);
  }
  return rw.add(node.op, inputs);
}

/// The operands of relu(x + shift), or nulls.
std::pair<Value*, Value*> rectified_shift(const Node& node) {
  const auto* add = node.as<Add>();
  if (!add || add->activation != Activation::kRelu || !is_float32(node.output())) return {};
  const auto [x, shift] = computed_and_constant(node);
  return x && is_per_channel(shift, x) ? std::pair(x, shift) : std::pair<Value*, Value*>();
}

/// relu(conv(x, w, b) + shift) => relu(conv(x, w, b + shift)), and relu(x - shift + shift) =>
/// relu(x)
Outcome shift_earlier(Rewriter& rw, Op<Add> add) {
  const auto [x, shift] = rectified_shift(add.node());
  if (x == nullptr) return kNoMatch;
  if (const Op<Sub> sub = plain_producer<Sub>(x); sub && sub.input(1) == shift) {
    return keeps_shape(sub.input(0), shift) ? rw.replace(Relu{}, {sub.input(0)}) : kNoMatch;
  }
  return takes_shift(x) ? rw.replace(Relu{}, {shifted(rw, x, shift)}) : kNoMatch;
}

/// A residual sum takes the shift of one user, and a SUB gives the others the old values.
Outcome shift_shared_sum(Rewriter& rw, Op<Add> sum) {
  if (sum->activation != Activation::kNone || sum.output()->has_one_use()) return kNoMatch;
  const int side = shiftable_side(sum);
  if (side < 0) return kNoMatch;
  for (const Use& use : sum.output()->uses()) {
    Value* shift = use.node ? rectified_shift(*use.node).second : nullptr;
    if (shift == nullptr) continue;
    if (!std::ranges::all_of(shift->data->as<float>(),
                             [](float x) { return std::abs(x) <= kLargestBorrowedShift; })) {
      return declined("the shift is so large that it would cost the other users digits");
    }
    Value* total = rw.add(*sum, {shifted(rw, sum.input(side), shift), sum.input(1 - side)});
    return rw.replace(Sub{}, {total, shift});
  }
  return kNoMatch;
}

/// (x - shift) + conv(y, w, b) => x + conv(y, w, b - shift), also with a MAX_POOL_2D after the SUB.
Outcome absorb_correction(Rewriter& rw, Op<Add> sum) {
  const int side = shiftable_side(sum);
  if (side < 0) return kNoMatch;
  Value* other = sum.input(1 - side);
  const auto pool = plain_producer<MaxPool2D>(other);
  const Op<Sub> sub = plain_producer<Sub>(pool ? pool.input() : other);
  if (!sub || !other->has_one_use() || !is_float_constant(sub.input(1))) return kNoMatch;
  Value *x = sub.input(0), *shift = sub.input(1);
  if (!is_per_channel(shift, x) || !is_per_channel(shift, sum.input(side))) return kNoMatch;
  if (pool) x = rw.add(*pool, {x});
  Value* negated = rw.add(Mul{}, {shift, rw.scalar(-1.F)});
  return rw.replace(*sum, {x, shifted(rw, sum.input(side), negated)});
}

constexpr Pass kPasses[] = {
    pass<make_factors_positive>("make_batchnorm_gamma_positive"),
    pass<scale_last, scale_next_layer, shift_earlier, absorb_correction, shift_shared_sum>(
        "fuse_preactivation_batchnorm"),
};

}  // namespace

std::span<const Pass> preactivation_passes() { return kPasses; }

}  // namespace oned
