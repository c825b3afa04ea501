#include <algorithm>
#include <climits>
#include <cmath>

#include "backends/common/layer.h"
#include "backends/common/operands.h"
#include "backends/opencl/claims.h"
#include "core/ops/arithmetic.h"

namespace oned::opencl {
namespace {

/// A layer's output channels, in blocks of one vector that never span two groups.
struct Blocks {
  Blocks(const Layer& layer, int64_t lanes)
      : lanes(lanes),
        groups(is_depthwise(layer) ? 1 : layer.groups * layer.phases),
        filters(layer.out_channels / groups),
        per_group(divide_up(filters, lanes)) {}

  int64_t count() const { return groups * per_group; }
  int64_t block_of(int64_t channel) const {
    return channel / filters * per_group + channel % filters / lanes;
  }
  int64_t lane_of(int64_t channel) const { return channel % filters % lanes; }

  int64_t lanes;
  int64_t groups;
  int64_t filters;
  int64_t per_group;
};

int16_t as_short(float weight) { return static_cast<int16_t>(weight); }

void check_integer_filter(std::span<const float> weights) {
  double total = 0;
  for (const float weight : weights) {
    require(std::abs(weight) <= INT16_MAX, "its weights do not fit 16 bits");
    total += std::abs(weight);
  }
  require(total * UINT8_MAX <= INT_MAX, "its sums could overflow 32 bits");
}

/// By block, tap, depth and lane.
template <class Convert>
Buffer pack(const Layer& layer, const Blocks& blocks, Convert convert) {
  using Weight = std::invoke_result_t<Convert, float>;
  std::vector<float> filter(layer.taps() * layer.depth());
  const int64_t block_size = std::ssize(filter) * blocks.lanes;
  require(blocks.count() * block_size <= INT_MAX, "it has too many weights");
  Buffer packed(blocks.count() * block_size * sizeof(Weight));
  for (int64_t channel = 0; channel < layer.out_channels; ++channel) {
    layer.read_weights(channel, filter);
    if (!layer.is_float()) check_integer_filter(filter);
    Weight* lane =
        &packed.as<Weight>()[blocks.block_of(channel) * block_size + blocks.lane_of(channel)];
    for (size_t i = 0; i < filter.size(); ++i) lane[i * blocks.lanes] = convert(filter[i]);
  }
  return packed;
}

/// A layer's constants on the device, and the launches that use them.
class LayerRecipes {
 public:
  /// A hybrid layer runs as a float one, on a copy of its input that is rounded to int8's levels.
  LayerRecipes(const ClDevice& device, Layer layer, bool has_residual)
      : device_(device),
        is_hybrid_(layer.kind == Numbers::kHybrid),
        has_residual_(has_residual),
        layer_(std::move(layer)),
        blocks_(layer_, device.lanes()),
        format_(device.format_of(layer_.input->dtype())),
        source_(device.source_of(layer_.input->type)),
        target_(device.target_of(layer_.output->type, layer_.activation)),
        input_(is_hybrid_ ? Slot::scratch() : Slot::input()) {
    if (is_hybrid_) layer_.kind = Numbers::kFloats;
    target_.scale = 1;  // The terms have each channel's.
    weights_ = Slot::constant(device.weights(
        *layer_.weights->data, concat(blocks_.groups, ' ', layer_.weights_key()), [&] {
          if (format_ == FORMAT_BYTE) return pack(layer_, blocks_, as_short);
          if (format_ == FORMAT_HALF) return pack(layer_, blocks_, float_to_half);
          return pack(layer_, blocks_, [](float weight) { return weight; });
        }));
    terms_ = Slot::constant(device.table(terms()));
  }

  std::vector<Recipe> all() const {
    std::vector<Recipe> recipes = is_depthwise(layer_) ? depthwise() : dense();
    if (!is_hybrid_) return recipes;
    for (Recipe& recipe : recipes) {
      recipe.launches.insert(recipe.launches.begin(), rounding());
      recipe.scratch_bytes = device_.bytes_for(layer_.input->type);
    }
    return recipes;
  }

 private:
  struct Tile {
    int rows;
    int vectors;
    /// Of a square team that shares local memory, or 0.
    int side = 0;
  };

  /// For each block, a vector of biases and one of scales.
  std::vector<float> terms() const {
    std::vector<float> all(2 * blocks_.count() * blocks_.lanes);
    for (int64_t channel = 0; channel < layer_.out_channels; ++channel) {
      const float scale = layer_.is_float() ? 1 : layer_.scale_at(channel);
      const int64_t at = 2 * blocks_.block_of(channel) * blocks_.lanes + blocks_.lane_of(channel);
      all[at] = static_cast<float>(layer_.bias_at(channel) * scale);
      all[at + blocks_.lanes] = scale;
    }
    return all;
  }

  std::string name(std::string_view family) const {
    return kernel_name(device_, concat(is_hybrid_ ? "hybrid_" : "", family), layer_.input->type);
  }

  Launch rounding() const {
    const RowArgs args{
        .rows = static_cast<int>(layer_.images),
        .length = static_cast<int>(layer_.input->type.elements() / layer_.images),
        .function = layer_.row_scheme == RowScheme::kSymmetric ? kSymmetricGrid : kAsymmetricGrid,
        .reducer = kMax,
        .source = source_,
        .target = device_.target_of(layer_.input->type)};
    return rows_launch(device_, args, {Slot::scratch(), Slot::input()},
                       work_sizes(device_)[0].grain);
  }

  std::vector<Recipe> depthwise() const {
    const int run = device_.is_gpu() ? 2 : 7;
    return at_work_sizes(device_, name("depthwise"), [&](int grain) {
      DepthwiseArgs args{.window = sliding_of(layer_.window, layer_.images, layer_.in_channels),
                         .span = channel_span(device_, layer_.in_channels, grain / run),
                         .source = source_,
                         .target = target_};
      args.items = args.window.images * args.window.rows.output *
                   divide_up(args.window.columns.output, run) *
                   divide_up(args.window.channels, args.span);
      return std::vector<Launch>{{"depthwise",
                                  concat("-DFORMAT=", format_, " -DRUN=", run),
                                  bytes_of(args),
                                  {Slot::output(), input_, weights_, terms_},
                                  args.items}};
    });
  }

  /// The best guess first. Each is a program to build, so there are few.
  std::vector<Tile> tiles() const {
    const int64_t pixels = layer_.pixels(), blocks = blocks_.per_group;
    if (device_.is_gpu()) {
      if (pixels < 4) return {{1, 1}};
      const Tile team = {4, 1, 8}, alone = {4, 1};
      return blocks >= 4 && pixels >= 16 ? std::vector{team, alone} : std::vector{alone, team};
    }
    if (pixels < 4 && blocks > 2) return {{1, 4}};
    // With AVX2's 16 registers, 6 rows leave room for the weights.
    const Tile wide = {device_.lanes() == 8 ? 6 : 7, 2}, narrow = {8, 1};
    if (blocks == 1) return {narrow};
    return blocks % 2 == 0 ? std::vector{wide} : std::vector{wide, narrow};
  }

  ConvArgs conv_args() const {
    // Without a window, the pixels are one row, which spares the kernel its divisions.
    const auto is_plain = [](const WindowAxis& axis) {
      return axis.taps == 1 && axis.stride == 1 && axis.pad_before == 0 &&
             axis.input == axis.output;
    };
    const int64_t pixels = layer_.pixels();
    const bool is_flat =
        !layer_.scattering && is_plain(layer_.window.rows) && is_plain(layer_.window.columns);
    ConvArgs args{.window = is_flat
                                ? sliding_of({.columns = {pixels, pixels}}, 1, layer_.in_channels)
                                : sliding_of(layer_.window, layer_.images, layer_.in_channels),
                  .pixels = static_cast<int>(pixels),
                  .depth = static_cast<int>(layer_.depth()),
                  .filters = static_cast<int>(blocks_.filters),
                  .blocks = static_cast<int>(blocks_.per_group),
                  .groups = static_cast<int>(blocks_.groups),
                  .scatters = layer_.scattering.has_value(),
                  .has_residual = has_residual_,
                  .source = source_,
                  .target = target_};
    if (layer_.scattering) {
      const Sliding result = sliding_of(*layer_.scattering, 1, 1);
      args.out_rows = {result.rows.input, result.rows.stride, result.rows.pad};
      args.out_columns = {result.columns.input, result.columns.stride, result.columns.pad};
    }
    return args;
  }

  std::vector<Recipe> dense() const {
    ConvArgs args = conv_args();
    const std::vector<uint8_t> zeros(layer_.depth() * device_.stored_size(layer_.input->dtype()),
                                     affine_of(layer_.input->type).zero_point);
    const std::vector buffers = {Slot::output(), input_, Slot::constant(device_.table(zeros)),
                                 weights_,       terms_, has_residual_ ? Slot::input(1) : Slot()};
    // A CPU's cache should keep the larger operand. A GPU's neighbours should write side by side.
    const bool has_more_weights =
        !device_.is_gpu() && layer_.weights->type.elements() > layer_.input->type.elements();
    std::vector<Recipe> recipes;
    for (const auto [rows, vectors, side] : tiles()) {
      args.row_tiles = divide_up(args.pixels, rows * std::max(side, 1));
      args.column_tiles = divide_up(args.blocks, vectors * std::max(side, 1));
      const std::string defines =
          concat("-DFORMAT=", format_, " -DROWS=", rows, " -DVECTORS=", vectors,
                 side > 0 ? concat(" -DTEAM_SIDE=", side) : "");
      const int64_t items =
          int64_t{args.row_tiles} * args.column_tiles * args.groups * std::max(side * side, 1);
      const std::string shape = concat(name("conv"), '_', rows, 'x', vectors * blocks_.lanes);
      const auto add = [&](const std::string& suffix, int group) {
        recipes.push_back({shape + suffix,
                           group,
                           {{"conv", defines, bytes_of(args), buffers, items, side * side}}});
      };
      if (side > 0) {
        args.shares_weights = 0;
        add("_local", work_sizes(device_)[0].group);
        continue;
      }
      for (const bool shares_weights : {has_more_weights, !has_more_weights}) {
        args.shares_weights = shares_weights;
        for (const int group : device_.is_gpu() ? std::vector{64, 256} : std::vector{1})
          add(concat("_g", group, shares_weights ? "_down" : "_across"), group);
        if (args.row_tiles == 1 || args.column_tiles == 1) break;
      }
    }
    return recipes;
  }

  const ClDevice& device_;
  bool is_hybrid_;
  bool has_residual_;
  Layer layer_;
  Blocks blocks_;
  int format_;
  Source source_;
  Target target_;
  Slot input_;
  Slot weights_;
  Slot terms_;
};

Claim claim_for(const Request& request, const Layer& layer, const Value* residual) {
  Claim claim{layer.nodes, {layer.input}, {}, request.preparing([=, &device = request.device] {
                return LayerRecipes(device, layer, residual != nullptr).all();
              })};
  if (residual) claim.inputs.push_back(residual);
  return claim;
}

}  // namespace

std::optional<Claim> claim_layer(const Request& request) {
  const std::optional<Layer> layer = as_layer(request);
  if (!layer || !is_float_or_byte(layer->output->type)) return std::nullopt;
  if (layer->kind == Numbers::kHybrid && layer->scattering) return std::nullopt;
  return claim_for(request, *layer, nullptr);
}

/// add(layer(x), y) in floats, where y has the sum's shape.
std::optional<Claim> claim_residual(const Request& request) {
  const Node& node = request.node;
  const std::optional<Activation> clamp = request.clamp_with(node.as<Add>()->activation);
  const auto is_whole = [&](const Value* input) {
    return input->type.elements() == node.output()->type.elements();
  };
  if (!clamp || !std::ranges::all_of(node.inputs(), is_whole)) return std::nullopt;
  for (const int side : {1, 0}) {
    const Node* producer = request.fusable_producer(*node.input(side));
    std::optional<Layer> layer = producer ? as_layer({*producer, request.fusion}) : std::nullopt;
    if (!layer || layer->activation != Activation::kNone || !layer->is_float() ||
        is_depthwise(*layer))
      continue;
    layer->nodes.push_back(&node);
    layer->activation = *clamp;
    return claim_for(request, *layer, node.input(1 - side));
  }
  return std::nullopt;
}

}  // namespace oned::opencl
