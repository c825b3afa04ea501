#include <cmath>

#include "core/import/tensorflow/call.h"
#include "core/ops/convolution.h"

// Convolutions and pools.

namespace oned::tensorflow {
namespace {

/// Of a list with `each` entries for every axis, those of the spatial axes.
Dims spatial(Call& c, const Dims& all, std::string_view what, int rank, int each = 1) {
  const int first = (c.has_channels_first() ? 2 : 1) * each, end = first + (rank - 2) * each;
  const int64_t neutral = each == 1 ? 1 : 0;
  bool is_sound = all.size() == rank * each;
  for (int i = 0; i < all.size(); ++i)
    is_sound &= first <= i && i < end ? neutral <= all[i] && all[i] <= 1 << 20 : all[i] == neutral;
  require(is_sound, "attribute ", what, " = ", all, " is not supported");
  return all.first(end).from(first);
}

/// How a window slides, by spatial axis.
struct Sliding {
  Dims strides;
  Dims dilations;
  bool is_same = false;
  /// Before and after each axis, if the padding is explicit.
  Dims pads;

  Attributes attributes() const {
    Attributes all = {{"padding", is_same ? "SAME" : "VALID"}};
    for (int i = 0; i < strides.size(); ++i) {
      const char axis = "dhw"[3 - strides.size() + i];
      all.push_back({concat("stride_", axis), strides[i]});
      all.push_back({concat("dilation_", axis, "_factor"), dilations[i]});
    }
    return all;
  }
};

Sliding read_sliding(Call& c, int rank, const Dims& strides) {
  const Dims dilations = c.integers("dilations"), pads = c.integers("explicit_paddings");
  const std::string padding = c.text("padding");
  require(padding == "SAME" || padding == "VALID" || padding == "EXPLICIT", "padding ", padding,
          " is not supported");
  return {spatial(c, strides, "strides", rank),
          dilations.empty() ? Dims::filled(rank - 2, 1) : spatial(c, dilations, "dilations", rank),
          padding == "SAME",
          padding == "EXPLICIT" ? spatial(c, pads, "explicit_paddings", rank, 2) : Dims()};
}

/// `pads` has a pair for each spatial axis, or none.
Value* padded(Emitter& e, Value* x, const Dims& pads, double value = 0) {
  if (pads == Dims::filled(pads.size(), 0)) return x;
  Value* table =
      e.reshape(e.join({e.integers({0, 0}), e.integers(pads), e.integers({0, 0})}), {-1, 2});
  return value == 0 ? e.emit("PAD", {x, table}) : e.emit("PADV2", {x, table, e.number(value, x)});
}

Value* zero_bias(Emitter& e, int64_t channels) {
  return e.constant({{DType::kFloat32, {channels}}, Buffer(channels * sizeof(float)).freeze()});
}

Results convolution(Call& c, Emitter& e) {
  const int rank = c.type() == "Conv3D" ? 5 : 4;
  require(c.in()->dtype() == DType::kFloat32, c.in()->dtype(), " is not supported");
  const Sliding sliding = read_sliding(c, rank, c.integers("strides"));
  Value* x = padded(e, to_channels_last(c, e, c.in(), rank), sliding.pads);
  Term filter(e, e.with_rank(c.in(1), rank));
  Attributes attributes = sliding.attributes();
  std::string_view op = c.target;
  const Dim channels = x->shape().back();
  int64_t filters = size_of(filter, -1);
  if (op == "DEPTHWISE_CONV_2D" ||
      (rank == 4 && filter->shape()[2].is(1) && channels.value_or(1) > 1)) {
    const int64_t inputs = op == "CONV_2D" ? channels.value() : size_of(filter, 2);
    require(!channels.conflicts_with(inputs) && inputs > 0, "filter ", filter->shape(),
            " does not fit ", x->shape());
    filters *= size_of(filter, 2);
    filter = filter.reshape_to({e.integers({1}), filter.sizes(0, 2), e.integers({filters})});
    attributes.push_back({"depth_multiplier", filters / inputs});
    op = "DEPTHWISE_CONV_2D";
  } else if (rank == 4) {
    filter = filter.transpose({3, 0, 1, 2});
  }
  return to_data_format(c, e, e.emit(op, {x, filter, zero_bias(e, filters)}, attributes));
}

Results transposed_convolution(Call& c, Emitter& e) {
  const int rank = c.target == "TRANSPOSE_CONV" ? 4 : 5;
  Sliding sliding = read_sliding(c, rank, c.integers("strides"));
  const Term x(e, to_channels_last(c, e, c.in(2), rank)), listed = narrowed(e, c.in(0));
  Term filter(e, e.with_rank(c.in(1), rank));
  // The list may hold the spatial sizes alone.
  const int first = size_of(listed, 0) < rank ? 0 : c.has_channels_first() ? 2 : 1;
  Term area = listed.slice(0, first, first + rank - 2);
  const Dims& pads = sliding.pads;
  require(pads.empty() || rank == 4, "explicit padding is not supported");
  if (!pads.empty()) area = area + e.integers({pads[0] + pads[1], pads[2] + pads[3]});
  Value* sizes = e.join({x.sizes(0, 1), area, filter.sizes(rank - 2, rank - 1)});
  if (rank == 4) {
    filter = filter.transpose({2, 0, 1, 3});
    const Dims spread = {1, sliding.dilations[0], sliding.dilations[1], 1};
    if (spread.product() > 1)
      filter = filter.like(e.emit("DILATE", {filter, e.integers(spread), filter.like(0)}));
  }
  Term y = known_as(
      e, emit_typed(e, c.target, {sizes, filter, x}, sliding.attributes(), {x->dtype()})[0],
      listed_shape(e, sizes));
  for (int i = 0; i < pads.size(); i += 2)
    y = y.slice(1 + i / 2, pads[i], pads[i + 1] > 0 ? -pads[i + 1] : INT32_MAX);
  return to_data_format(c, e, y);
}

Results pool(Call& c, Emitter& e) {
  const int rank = c.type().ends_with("3D") ? 5 : 4;
  const bool has_inputs = c.count() > 1;
  const Sliding sliding = read_sliding(c, rank, has_inputs ? c.constant(2) : c.integers("strides"));
  const Dims taps = spatial(c, has_inputs ? c.constant(1) : c.integers("ksize"), "ksize", rank);
  require(sliding.pads.empty() || c.type() == "MaxPool", "explicit padding is not supported");
  const auto slide = [&](Term image, const Dims& window, const Dims& strides) {
    Attributes attributes = Sliding{strides, {1, 1}, sliding.is_same}.attributes();
    attributes.insert(attributes.end(),
                      {{"filter_height", window[0]}, {"filter_width", window[1]}});
    return image.then(c.target, attributes);
  };
  const Term x(e, padded(e, to_channels_last(c, e, c.in(), rank), sliding.pads, -INFINITY));
  if (rank == 4) return to_data_format(c, e, slide(x, taps, sliding.strides));
  // First over each plane, then over the depth.
  const Term planes = slide(x.reshape_to({e.product_of_sizes(x, 0, 2), x.sizes(2)}), taps.from(1),
                            sliding.strides.from(1));
  const Term columns =
      planes.reshape_to({x.sizes(0, 2), e.product_of_sizes(planes, 1, 3), x.sizes(4)});
  const Term y = slide(columns, {taps[0], 1}, {sliding.strides[0], 1});
  return to_data_format(c, e, y.reshape_to({y.sizes(0, 2), planes.sizes(1)}));
}

/// The block's sizes, and the paddings or crops. The first version has a square block.
Values block_operands(Call& c, Emitter& e) {
  if (c.count() > 2) return {narrowed(e, c.in(1)), narrowed(e, c.in(2))};
  return {e.integers(Dims::filled(2, c.integer("block_size"))), narrowed(e, c.in(1))};
}

Results space_to_batch(Call& c, Emitter& e) {
  const Values operands = block_operands(c, e);
  return e.emit("SPACE_TO_BATCH_ND", {c.in(), operands[0], operands[1]});
}

const Node* producer_of(const Value* value, std::string_view op) {
  return value->producer() && value->producer()->op.name() == op ? value->producer() : nullptr;
}

/// TensorFlow writes a dilated convolution as a plain one between SpaceToBatchND and
/// BatchToSpaceND. Returns the dilated one, or null if `y` does not come from that.
Value* as_dilated_convolution(Emitter& e, Value* y, const Dims& block, Value* crops) {
  const bool is_sequence = block.size() == 1;
  const Node* squeeze = producer_of(y, "SQUEEZE");
  if (is_sequence != (squeeze != nullptr) || block.size() + 2 != rank_of(y)) return nullptr;
  const Node* layer = (is_sequence ? squeeze->input(0) : y)->producer();
  if (layer == nullptr) return nullptr;
  const Convolution* plain = layer->as<Conv2D>();
  if (plain == nullptr) plain = layer->as<DepthwiseConv2D>();
  if (plain == nullptr || plain->padding != Padding::kValid ||
      Dims{plain->stride_h, plain->stride_w, plain->dilation_h, plain->dilation_w}.product() != 1) {
    return nullptr;
  }
  Value* batches = layer->input(0);
  if (is_sequence) {
    const Node* expand = producer_of(batches, "EXPAND_DIMS");
    const auto is_height = [](int64_t axis) { return axis == 1 || axis == -3; };
    const std::vector<int64_t> dropped =
        std::get<std::vector<int64_t>>(squeeze->op.attributes()[0].value);
    if (!expand || !expand->input(1)->is_constant() ||
        !is_height(integer_at(expand->input(1)->view(), 0)) || dropped.size() != 1 ||
        !is_height(dropped[0])) {
      return nullptr;
    }
    batches = expand->input(0);
  }
  const Node* spread = producer_of(batches, "SPACE_TO_BATCH_ND");
  if (!spread || !spread->input(1)->is_constant() || to_dims(spread->input(1)->view()) != block ||
      !spread->input(2)->is_constant() || !crops->is_constant()) {
    return nullptr;
  }

  Dims pads = is_sequence ? Dims{0, 0} : Dims();
  for (const int64_t pad : to_dims((Term(e, spread->input(2)) - crops)->view()))
    pads.push_back(pad);
  if (std::ranges::min(pads) < 0) return nullptr;
  Sliding sliding{{1, 1}, is_sequence ? Dims{1, block[0]} : block, true};
  for (const int i : {0, 1}) {
    const int64_t total = (size_of(layer->input(1), 1 + i) - 1) * sliding.dilations[i];
    sliding.is_same &= pads[2 * i] == total / 2 && pads[2 * i + 1] == total - total / 2;
  }
  Value* x = is_sequence ? e.unsqueeze(spread->input(0), 1) : spread->input(0);
  Attributes attributes = sliding.attributes();
  if (const auto* depthwise = layer->as<DepthwiseConv2D>())
    attributes.push_back({"depth_multiplier", depthwise->depth_multiplier});
  y = e.emit(layer->op.name(),
             {sliding.is_same ? x : padded(e, x, pads), layer->input(1), layer->input(2)},
             attributes);
  return is_sequence ? e.squeeze(y, 1) : y;
}

Results batch_to_space(Call& c, Emitter& e) {
  const Values operands = block_operands(c, e);
  Value* as_written = e.emit("BATCH_TO_SPACE_ND", {c.in(), operands[0], operands[1]});
  if (!operands[0]->is_constant() || !c.in()->shape().has_rank()) return as_written;
  Value* dilated = as_dilated_convolution(e, c.in(), to_dims(operands[0]->view()), operands[1]);
  return dilated != nullptr ? dilated : as_written;
}

constexpr Lowering kLowerings[] = {
    {"AvgPool", pool, "AVERAGE_POOL_2D"},
    {"AvgPool3D", pool, "AVERAGE_POOL_2D"},
    {"BatchToSpace", batch_to_space},
    {"BatchToSpaceND", batch_to_space},
    {"Conv2D", convolution, "CONV_2D"},
    {"Conv2DBackpropInput", transposed_convolution, "TRANSPOSE_CONV", "no groups"},
    {"Conv3D", convolution, "CONV_3D", "no groups"},
    {"Conv3DBackpropInputV2", transposed_convolution, "CONV_3D_TRANSPOSE", "no groups"},
    {"DepthwiseConv2dNative", convolution, "DEPTHWISE_CONV_2D"},
    {"MaxPool", pool, "MAX_POOL_2D", "not across channels"},
    {"MaxPool3D", pool, "MAX_POOL_2D"},
    {"MaxPoolV2", pool, "MAX_POOL_2D", "a constant window"},
    {"SpaceToBatch", space_to_batch},
    {"SpaceToBatchND", space_to_batch},
};

}  // namespace

std::span<const Lowering> window_lowerings() { return kLowerings; }

}  // namespace oned::tensorflow
