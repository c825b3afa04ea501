// Pads, crops and reshapes become attributes of the operator beside them.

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
#include "core/rewrite/node_queries.h"

namespace oned {
namespace {

/// Whether a RESHAPE provably gives `shape`, which has as many elements as its input.
bool gives_shape(Op<Reshape> reshape, const Shape& shape) {
  const Shape& result = reshape.output()->shape();
  if (result.same_as(shape)) return true;
  // The count of elements settles one unknown size.
  const auto sizes = [](const Shape& of) {
    Dims dims;
    for (const Dim& dim : of) dims.push_back(dim.value_or(-1));
    return dims;
  };
  return (!reshape.input(1) || reshape.input(1)->is_constant()) && result.has_rank() &&
         sizes(result) == sizes(shape) && sizes(shape).product() != 0 &&
         std::ranges::count(shape, false, &Dim::is_known) == 1;
}

/// reshape(mean(x)) => mean(x), where the reshape only puts back or drops the reduced axes.
Outcome merge_reshape_into_mean(Rewriter& rw, Op<Reshape> reshape) {
  const Op<Mean> mean = producer<Mean>(reshape.input());
  const std::optional<Dims> axes = mean ? reduction_axes(mean.node()) : std::nullopt;
  if (!axes) return kNoMatch;
  Shape other_form;
  for (int axis = 0; axis < mean.input()->shape().rank(); ++axis) {
    const bool is_reduced = std::ranges::count(*axes, axis) > 0;
    if (!is_reduced || !mean->keep_dims)
      other_form.push_back(is_reduced ? 1 : mean.input()->shape()[axis]);
  }
  if (!gives_shape(reshape, other_form)) return kNoMatch;
  if (!mean.output()->has_one_use()) return declined(kSharedInside);
  if (!same_scale(mean.output()->type, reshape.output()->type))
    return declined("the scale changes");
  return rw.replace(Mean{{!mean->keep_dims}}, inputs_of(mean.node()));
}

/// reshape(fc(reshape(x))) => fc(x), where the second reshape restores the leading axes of x.
Outcome merge_reshapes_into_layer(Rewriter& rw, Op<Reshape> reshape) {
  const auto layer = producer<FullyConnected>(reshape.input());
  const Op<Reshape> flatten = producer<Reshape>(layer ? layer.input() : nullptr);
  if (!flatten || layer.node().outputs().size() != 1) return kNoMatch;
  const Shape &x = flatten.input()->shape(), &weights = layer.input(1)->shape();
  if (x.rank() < 2 || weights.rank() != 2 || !x.back().same_as(weights[1]) ||
      !gives_shape(reshape, x.first(x.rank() - 1) + Shape{weights[0]})) {
    return kNoMatch;
  }
  if (!layer.output()->has_one_use()) return declined(kSharedInside);
  if (!same_scale(flatten.input()->type, layer.input()->type) ||
      !same_scale(layer.output()->type, reshape.output()->type)) {
    return declined("the scale changes");
  }
  FullyConnected fused = *layer;
  fused.keep_num_dims = true;
  return rw.replace(fused, {flatten.input(), layer.input(1), layer.input(2)});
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
  const Activation fused = fused_activation(*node);
  // A recurrent operator has that field for its gates.
  return value->shape().rank() == 4 && (fused == Activation::kRelu || fused == Activation::kRelu6);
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
    pass<merge_reshapes_into_layer>("fuse_reshape_with_fully_connected"),
    pass<merge_reshape_into_mean>("fuse_reshape_with_mean"),
    pass<merge_padding<Conv2D>, merge_padding<DepthwiseConv2D>>("fuse_pad_with_conv"),
    pass<merge_crop<Slice>, merge_crop<StridedSlice>>("fuse_slice_with_tconv"),
    pass<pad_with_zeros, pad_with_zeros_for_pool>("substitute_padv2_to_pad"),
};

}  // namespace

std::span<const Pass> movement_fusion_passes() { return kPasses; }

}  // namespace oned
