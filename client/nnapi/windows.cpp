// Convolutions and pools. Width comes before height among their operands.

#include <cmath>

#include "client/nnapi/call.h"
#include "client/nnapi/include/NeuralNetworks.h"
#include "core/ops/window.h"

namespace oned::nnapi {
namespace {

Attribute padding_attribute(Padding padding) { return {"padding", static_cast<int64_t>(padding)}; }

Padding padding_code(const Call& call, int place) {
  const int64_t code = call.integer(place);
  require(code == ANEURALNETWORKS_PADDING_SAME || code == ANEURALNETWORKS_PADDING_VALID,
          "there is no padding code ", code);
  return code == ANEURALNETWORKS_PADDING_SAME ? Padding::kSame : Padding::kValid;
}

/// An operation's padding and strides, which start at its input `first`.
struct Sliding {
  Sliding(const Call& call, int first, bool is_explicit) : next(first + (is_explicit ? 6 : 3)) {
    stride_w = call.integer(next - 2);
    stride_h = call.integer(next - 1);
    require(stride_w > 0 && stride_h > 0, "its strides must be positive");
    if (!is_explicit) padding = padding_code(call, first);
    for (int side = 0; is_explicit && side < 4; ++side) {
      const int64_t size = call.integer(first + side);
      require(size >= 0, "its padding is negative");
      pads[side < 2 ? 4 + side : side] = static_cast<int32_t>(size);
    }
  }

  /// Makes explicit padding SAME where that gives the same windows.
  void simplify(const Shape& input, const Dim& taps_h, const Dim& taps_w) {
    const auto is_same = [&](int axis, const Dim& taps, int64_t stride) {
      if (!input[axis].is_known() || !taps.is_known()) return false;
      const int64_t size = input[axis].value();
      const int64_t total =
          std::max<int64_t>(0, (divide_up(size, stride) - 1) * stride + taps.value() - size);
      return pads[2 * axis] == total / 2 && pads[2 * axis + 1] == total - total / 2;
    };
    if (!has_pads() || input.rank() != 4 || !is_same(1, taps_h, stride_h) ||
        !is_same(2, taps_w, stride_w))
      return;
    padding = Padding::kSame;
    std::ranges::fill(pads, 0);
  }

  bool has_pads() const { return std::ranges::count(pads, 0) < std::ssize(pads); }
  Value* pad_sizes(const Call& call) const { return call.constant(Tensor::of({4, 2}, pads)); }
  Attributes attributes() const {
    return {padding_attribute(padding), {"stride_w", stride_w}, {"stride_h", stride_h}};
  }

  /// The place of the operand after them.
  int next;
  Padding padding = Padding::kValid;
  /// Before and after each axis of NHWC.
  std::vector<int32_t> pads = std::vector<int32_t>(8);
  int64_t stride_w;
  int64_t stride_h;
};

/// Padded cells do not count, so the mean over a padded window is divided by the share of the
/// others.
Value* pool_without_padded_cells(const Call& call, const Sliding& sliding, const Attributes& window,
                                 const Attribute& activation) {
  Value* x = call.tensor(0);
  const bool is_quantized = x->type.is_quantized();
  if (is_quantized) x = call.add_as({DType::kFloat32}, "DEQUANTIZE", {x});
  const auto pooled = [&](Value* cells) {
    return call.add(call.name(), {call.add("PAD", {cells, sliding.pad_sizes(call)})}, window);
  };
  Value* sizes = call.add_as({DType::kInt32}, "SHAPE", {x},
                             {{"out_type", static_cast<int64_t>(DType::kInt32)}});
  Value* ones = call.add_as({DType::kFloat32}, "FILL", {sizes, call.scalar(1)});
  Value* result = call.add("DIV", {pooled(x), pooled(ones)}, {activation});
  return is_quantized ? call.add_as(call.declared(0), "QUANTIZE", {result}) : result;
}

}  // namespace

Call::Values lower_convolution(const Call& call) {
  const int extra = call.name() == "DEPTHWISE_CONV_2D" ? 1 : 0;
  call.require_count({7 + extra, 10 + extra});
  require(call.count() < 10 || call.tensor(7 + extra)->dtype() != DType::kBool,
          "the form with a layout and a dilation is not supported");
  Sliding sliding(call, 3, call.count() >= 10);
  Value* x = call.tensor(0);
  const Shape& filter = call.tensor(1)->shape();
  if (filter.rank() == 4) sliding.simplify(x->shape(), filter[1], filter[2]);
  if (sliding.has_pads()) x = call.add("PAD", {x, sliding.pad_sizes(call)});
  Attributes attributes = sliding.attributes();
  if (extra != 0) attributes.push_back({"depth_multiplier", call.integer(sliding.next)});
  attributes.push_back(call.activation(sliding.next + extra));
  return call.finish({x, call.tensor(1), call.tensor(2)}, attributes);
}

Call::Values lower_transposed_convolution(const Call& call) {
  call.require_count({6});
  return call.finish(call.tensors(3), Sliding(call, 3, /*is_explicit=*/false).attributes());
}

Call::Values lower_pool(const Call& call) {
  call.require_count({7, 10});
  Sliding sliding(call, 1, call.count() == 10);
  Value* x = call.tensor(0);
  const int64_t width = call.integer(sliding.next), height = call.integer(sliding.next + 1);
  require(width > 0 && height > 0, "its window must have a positive size");
  sliding.simplify(x->shape(), height, width);
  Attributes attributes = sliding.attributes();
  attributes.insert(attributes.end(), {{"filter_width", width}, {"filter_height", height}});
  const Attribute activation = call.activation(sliding.next + 2);
  if (sliding.has_pads()) {
    if (call.name() != "MAX_POOL_2D")
      return {pool_without_padded_cells(call, sliding, attributes, activation)};
    const Tensor lowest =
        x->dtype() == DType::kUInt8
            ? Tensor{{DType::kUInt8, {}, x->type.quantization}, Buffer(1).freeze()}
            : Tensor::of<float>({}, {-INFINITY});
    x = call.add("PADV2", {x, sliding.pad_sizes(call), call.constant(lowest)});
  }
  attributes.push_back(activation);
  return call.finish({x}, attributes);
}

}  // namespace oned::nnapi
