// Neighbouring operators become one, or a simpler one does for a general one.

#include <cmath>

#include "core/ops/activation.h"
#include "core/ops/convolution.h"
#include "core/ops/copying.h"
#include "core/ops/elements.h"
#include "core/ops/fully_connected.h"
#include "core/ops/movement.h"
#include "core/ops/pooling.h"
#include "core/ops/reduction.h"
#include "core/ops/reshaping.h"
#include "core/ops/transposed_convolution.h"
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

/// reshape(mean(x)) => mean(x), where the reshape only puts back or drops the reduced axes.
Outcome merge_reshape_into_mean(Rewriter& rw, Op<Reshape> reshape) {
  const Op<Mean> mean = producer<Mean>(reshape.input());
  const std::optional<Dims> axes = mean ? reduction_axes(mean.node()) : std::nullopt;
  if (!axes || (reshape.input(1) && !reshape.input(1)->is_constant())) return kNoMatch;
  // Both have as many elements, so one unknown size in the same place is the same size.
  Dims expected, actual;
  for (int axis = 0; axis < mean.input()->shape().rank(); ++axis) {
    const bool is_reduced = std::ranges::count(*axes, axis) > 0;
    if (is_reduced && mean->keep_dims) continue;
    expected.push_back(is_reduced ? 1 : mean.input()->shape()[axis].value_or(-1));
  }
  for (const Dim& dim : reshape.output()->shape()) actual.push_back(dim.value_or(-1));
  if (expected != actual || std::ranges::count(actual, -1) > 1 || actual.product() == 0)
    return kNoMatch;
  if (!mean.output()->has_one_use()) return declined(kSharedInside);
  if (!same_scale(mean.output()->type, reshape.output()->type))
    return declined("the scale changes");
  return rw.replace(Mean{{!mean->keep_dims}}, inputs_of(mean.node()));
}

/// conv(pad(x), VALID) => conv(x, SAME), where that pads just the same.
template <class Layer>
Outcome merge_padding(Rewriter& rw, Op<Layer> conv) {
  const Op<Pad> pad = producer<Pad>(conv.input());
  if (!pad || conv->padding != Padding::kValid || !pad.input(1)->is_constant()) return kNoMatch;
  const Shape &x = pad.input()->shape(), &weights = conv.input(1)->shape();
  if (x.rank() != 4 || !weights.is_static()) return kNoMatch;
  if (!same_scale(pad.input()->type, pad.output()->type)) return declined("the scale changes");
  const int64_t strides[] = {1, conv->stride_h, conv->stride_w, 1};
  const int64_t dilations[] = {1, conv->dilation_h, conv->dilation_w, 1};
  const std::vector<int64_t> margins = to_int64(pad.input(1)->view());
  for (int axis = 0; axis < 4; ++axis) {
    // With a stride of 1, the padding does not depend on the size.
    if (!x[axis].is_known() && strides[axis] > 1) return declined("a size is unknown");
    const int64_t taps = axis == 1 || axis == 2 ? weights[axis].value() : 1;
    const int64_t size = x[axis].value_or(1), before = margins[2 * axis];
    const WindowAxis same =
        WindowAxis::of(Padding::kSame, size, taps, strides[axis], dilations[axis]);
    const int64_t reach = before + size + margins[2 * axis + 1] - same.extent();
    if (same.pad_before != before || reach < 0 || reach / same.stride + 1 != same.output) {
      return declined("SAME pads otherwise");
    }
  }
  Layer fused = *conv;
  fused.padding = Padding::kSame;
  return rw.replace(fused, {pad.input(), conv.input(1), conv.input(2)});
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

/// slice(transpose_conv(x)) => transpose_conv(x), where some padding gives just that crop.
template <class Slicing>
Outcome merge_crop(Rewriter& rw, Op<Slicing> slice) {
  const auto conv = producer<TransposeConv>(slice.input());
  if (!conv) return kNoMatch;
  const Shape &full = conv.output()->shape(), &x = conv.input(TransposeConv::kInput)->shape();
  const Shape& weights = conv.input(TransposeConv::kWeights)->shape();
  const Value* sizes = conv.input(TransposeConv::kShape);
  if (!full.has_rank() || !x.has_rank() || !full.from(1).is_static() || !x.from(1).is_static() ||
      !weights.is_static() || !sizes->is_constant()) {
    return declined("a size is unknown");
  }
  const auto dims_of = [](const Shape& shape) { return (Shape{1} + shape.from(1)).dims(); };
  if (!takes_whole(slice.node(), 1)) return declined("it is no crop of height and width");
  Dims dims = dims_of(full);
  dims[0] = full[0].value_or(INT32_MAX);
  const SliceRegion crop = *slice_region(slice.node(), dims);
  if (crop.steps != Dims::filled(4, 1) || crop.sizes[3] != dims[3] || crop.sizes.product() == 0) {
    return declined("it is no crop of height and width");
  }
  if (!conv.output()->has_one_use()) return declined(kSharedInside);
  if (!same_scale(conv.output()->type, slice.output()->type)) return declined("the scale changes");

  const Window before = conv->window(dims_of(x), weights.dims(), dims);
  for (const Padding padding : {Padding::kSame, Padding::kValid}) {
    TransposeConv fused = *conv;
    fused.padding = padding;
    const Window after = fused.window(dims_of(x), weights.dims(), crop.sizes);
    // Other runtimes also want the operand to be what the result would convolve to.
    const auto fits = [&](const WindowAxis& old, const WindowAxis& axis, int64_t start) {
      const int64_t reach = axis.input - (padding == Padding::kValid ? axis.taps - 1 : 0);
      return axis.pad_before == old.pad_before + start && reach > 0 &&
             divide_up(reach, axis.stride) == axis.output;
    };
    if (!fits(before.rows, after.rows, crop.starts[1])) continue;
    if (!fits(before.columns, after.columns, crop.starts[2])) continue;
    std::vector<Value*> inputs = inputs_of(conv.node());
    inputs[TransposeConv::kShape] =
        rw.integers({integer_at(sizes->view(), 0), crop.sizes[1], crop.sizes[2], dims[3]});
    return rw.replace(fused, inputs);
  }
  return declined("no padding gives that crop");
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

/// The constant that a PADV2 fills with, as a real number.
std::optional<float> filler_of(Op<PadV2> pad) {
  const Value* filler = pad.input(2);
  if (filler == nullptr) return 0;
  if (!filler->is_constant() || !(kRealTypes | kIndexTypes).contains(filler->dtype())) return {};
  return real_at(filler->view(), 0);
}

Outcome pad_with_zeros(Rewriter& rw, Op<PadV2> pad) {
  return filler_of(pad) == 0 ? rw.replace(Pad{}, {pad.input(0), pad.input(1)}) : kNoMatch;
}

bool is_rectified(const Value* value) {
  const Node* node = pure_producer(value);
  if (node == nullptr) return false;
  if (node->as<Relu>() || node->as<Relu6>()) return true;
  const Attributes attributes = node->op.attributes(Fields::Spelling::kNames);
  const auto found = std::ranges::find(attributes, "fused_activation_function", &Attribute::name);
  // A recurrent operator has that field for its gates.
  return found != attributes.end() && value->shape().rank() == 4 &&
         (found->value == Attribute::Value("RELU") || found->value == Attribute::Value("RELU6"));
}

/// max_pool(padv2(relu(x), c)) => max_pool(pad(relu(x))), where c is below zero: neither filler can
/// beat an element of the image.
Outcome pad_with_zeros_for_pool(Rewriter& rw, Op<MaxPool2D> pool) {
  const Op<PadV2> pad = producer<PadV2>(pool.input());
  if (!pad || filler_of(pad).value_or(0) >= 0 || !pad.input(1)->is_constant()) return kNoMatch;
  if (!is_float32(pool.input()) || std::isnan(*filler_of(pad))) return declined(kNotFloat);
  if (!is_rectified(pad.input())) return declined("the values may be negative");
  if (!pad.output()->has_one_use()) return declined(kSharedInside);
  const std::vector<int64_t> margins = to_int64(pad.input(1)->view());
  const int64_t windows[] = {1, pool->filter_height, pool->filter_width, 1};
  for (size_t i = 0; i < margins.size(); ++i) {
    if (margins[i] >= windows[i / 2] || pool->padding != Padding::kValid) {
      return declined("a window may hold nothing but padding");
    }
  }
  return rw.replace(*pool, {rw.add(Pad{}, {pad.input(0), pad.input(1)})});
}

constexpr Pass kPasses[] = {
    pass<merge_means>("fuse_mean_with_mean"),
    pass<merge_reshape_into_mean>("fuse_reshape_with_mean"),
    pass<merge_padding<Conv2D>, merge_padding<DepthwiseConv2D>>("fuse_pad_with_conv"),
    pass<merge_scalings<Mul, Mul>>("fuse_mul_with_mul"),
    pass<merge_scalings<Div, Mul>, merge_scalings<Mul, Div>>("fuse_mul_with_div"),
    pass<merge_parallel_layers>("fuse_horizontal_fc_layers"),
    pass<merge_crop<Slice>, merge_crop<StridedSlice>>("fuse_slice_with_tconv"),
    pass<split_evenly>("substitute_splitv_to_split"),
    pass<pad_with_zeros, pad_with_zeros_for_pool>("substitute_padv2_to_pad"),
};

}  // namespace

std::span<const Pass> merging_passes() { return kPasses; }

}  // namespace oned
