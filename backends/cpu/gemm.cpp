// Convolutions and fully connected operators as matrix products. A row of the product is an output
// pixel, and is read straight from the windows of a band: no patch is ever copied out.

#include "backends/cpu/band.h"
#include "backends/cpu/elements.h"
#include "core/ops/arithmetic.h"

namespace oned::cpu {
namespace {

/// A tile is a band of one image's output rows, and some panels.
struct Blocking {
  int64_t bands;
  int64_t panel_groups;
  bool operator==(const Blocking&) const = default;
};

bool is_pointwise(const Layer& layer) {
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.input == axis.output;
  };
  return is_plain(layer.window.rows) && is_plain(layer.window.columns);
}

/// A pointwise layer as one image that is one pixel wide, so that bands may end anywhere.
Layer as_one_column(Layer layer) {
  const int64_t pixels = layer.images * layer.window.rows.input * layer.window.columns.input;
  layer.images = 1;
  layer.window = {.rows = {.input = pixels, .output = pixels}};
  return layer;
}

/// Output rows that fill whole microkernel tiles.
int64_t row_unit(const Layer& layer, const PackedLayer& packed) {
  if (layer.window.columns.output > 1) return 1;
  return packed.kernels->panels[packed.panels[0].vectors - 1].rows;
}

class GemmKernel : public Kernel {
 public:
  GemmKernel(const Layer& layer, std::shared_ptr<const PackedLayer> packed,
             const KernelTable& table, Blocking blocking)
      : name_(kernel_name("gemm", layer.input->type, table)),
        packed_(std::move(packed)),
        band_(layer, packed_->format, table),
        images_(layer.images),
        height_(layer.window.rows.output),
        width_(layer.window.columns.output),
        group_bytes_(layer.depth() * packed_->element_size()),
        out_size_(element_size(layer.output->dtype())),
        bands_(height_, blocking.bands, row_unit(layer, *packed_)),
        panel_groups_(std::ssize(packed_->panels), blocking.panel_groups),
        args_{.segments = packed_->segments,
              .segment_words = packed_->segment_words,
              .out_stride = layer.out_channels,
              .clamp = clamp_of(layer.activation, layer.output->type)} {
    const WindowAxis &rows = layer.window.rows, &columns = layer.window.columns;
    const auto offset = [&](int64_t y, int64_t x) {
      return y * band_.row_bytes() + x * band_.pixel_bytes();
    };
    for (int64_t pixel = 0; pixel < bands_.largest() * width_; ++pixel) {
      row_offsets_.push_back(offset(pixel / width_ * rows.stride, pixel % width_ * columns.stride));
    }
    for (int64_t tap = 0; tap < layer.taps(); tap += packed_->taps_per_segment) {
      segment_offsets_.push_back(
          offset(tap / columns.taps * rows.dilation, tap % columns.taps * columns.dilation));
    }
  }

  std::string name() const override { return name_; }
  int64_t tiles() const override { return panel_groups_.parts() * images_ * bands_.parts(); }
  size_t scratch_bytes() const override { return band_.scratch_bytes(bands_.largest()); }

  void run(const Operands& operands, int64_t tile, std::byte* scratch) const override {
    const Range rows = bands_[tile % bands_.parts()];
    const int64_t image = tile / bands_.parts() % images_;
    const Range panels = panel_groups_[tile / bands_.parts() / images_];
    const std::byte* band = band_.stage(operands.inputs[0], image, rows, scratch);
    const int64_t first_output = (image * height_ + rows.first) * width_ * args_.out_stride;
    const float* residual = operands.inputs.size() > 1 ? operands.input<float>(1) : nullptr;

    GemmArgs args = args_;
    args.row_offsets = row_offsets_.data();
    args.segment_offsets = segment_offsets_.data();
    args.rows = rows.size() * width_;
    for (int64_t index = panels.first; index < panels.end; ++index) {
      const PackedLayer::Panel& panel = packed_->panels[index];
      const int64_t column = panel.first_column;
      args.a = band + panel.group * group_bytes_;
      args.weights = packed_->weights->data() + panel.weights_offset;
      args.start = packed_->start.as<int32_t>().data() + column;
      args.scale = packed_->scale.as<float>().data() + column;
      args.offset = packed_->offset.as<float>().data() + column;
      args.residual = residual != nullptr ? residual + first_output + column : nullptr;
      args.out = operands.outputs[0] + (first_output + column) * out_size_;
      args.columns = panel.columns;
      packed_->kernels->panels[panel.vectors - 1].run(args);
    }
  }

 private:
  std::string name_;
  std::shared_ptr<const PackedLayer> packed_;
  Band band_;
  int64_t images_;
  int64_t height_;
  int64_t width_;
  int64_t group_bytes_;
  int64_t out_size_;
  Split bands_;
  Split panel_groups_;
  GemmArgs args_;
  std::vector<ptrdiff_t> row_offsets_;
  std::vector<ptrdiff_t> segment_offsets_;
};

/// The blockings worth timing, the likeliest first.
std::vector<Blocking> blockings(const Layer& layer, const PackedLayer& packed, int threads) {
  const Window& window = layer.window;
  const auto weight_bytes = static_cast<int64_t>(packed.weights->size());
  const int64_t in_bytes =
      window.rows.input * window.columns.input * layer.in_channels * packed.element_size();
  const int64_t image_bytes = in_bytes + layer.output->type.bytes() / layer.images;
  const int64_t work = layer.output->type.elements() * layer.taps() * layer.depth();
  const bool is_shared = threads > 1 && work >= 128 << 10;

  // Each panel reads the whole band, and each band reads all the weights. So a band should stay in
  // the first cache while the weights are small, and grow into the second with them.
  constexpr int64_t kFirstCache = 24 << 10, kSecondCache = 256 << 10;
  const int64_t best_bytes = std::clamp(weight_bytes, kFirstCache, kSecondCache);
  std::vector<Blocking> all;
  const auto add = [&](int64_t band_bytes, bool by_panels) {
    int64_t bands = divide_up(image_bytes, band_bytes);
    if (is_shared && !by_panels) bands = round_up(bands, divide_up<int64_t>(threads, layer.images));
    bands = Split(window.rows.output, bands, row_unit(layer, packed)).parts();
    const Blocking blocking{bands, is_shared && by_panels ? 2 * threads : 1};
    if (std::ranges::count(all, blocking) == 0) all.push_back(blocking);
  };
  // Threads should share the smaller operand.
  const bool by_panels =
      weight_bytes > in_bytes * layer.images && std::ssize(packed.panels) >= 2 * threads;
  add(best_bytes, by_panels);
  add(best_bytes, !by_panels);
  add(best_bytes * 4, by_panels);
  return all;
}

Variants prepare(const Layer& layer, const KernelTable& table, const Preparation& preparation) {
  const auto packed = std::make_shared<const PackedLayer>(layer, table, preparation.weights);
  Variants variants;
  for (const Blocking blocking : blockings(layer, *packed, preparation.threads)) {
    variants.push_back(std::make_shared<GemmKernel>(layer, packed, table, blocking));
  }
  return variants;
}

std::optional<Layer> as_gemm(const Node& node, const Request& request) {
  std::optional<Layer> layer = as_layer(node, request);
  if (!layer || !sums_fit(*layer)) return std::nullopt;
  if (is_pointwise(*layer)) return as_one_column(*layer);
  // Bands write out their padding, which a huge dilation makes far larger than the image.
  const auto is_mostly_padding = [](const WindowAxis& axis) {
    return axis.extent() > 4 * axis.input + 256;
  };
  if (is_mostly_padding(layer->window.rows) || is_mostly_padding(layer->window.columns)) {
    return std::nullopt;
  }
  return layer;
}

Claim claim_for(const Layer& layer, const KernelTable& table) {
  return {layer.nodes, {layer.input}, {}, [layer, &table](const Preparation& preparation) {
            return prepare(layer, table, preparation);
          }};
}

/// add(layer(x), y) in floats, where y has the sum's shape.
std::optional<Claim> claim_residual(const Request& request, const Add& add) {
  const Node& node = request.node;
  const Value& sum = *node.output();
  if (sum.dtype() != DType::kFloat32 || !is_clamp(add.activation)) return std::nullopt;
  if (node.input(0)->type.elements() != sum.type.elements() ||
      node.input(1)->type.elements() != sum.type.elements()) {
    return std::nullopt;
  }
  for (const int side : {1, 0}) {
    const Node* producer = request.fusable_producer(*node.input(side));
    std::optional<Layer> layer = producer ? as_gemm(*producer, request) : std::nullopt;
    if (!layer || layer->activation != Activation::kNone) continue;
    if (claim_depthwise({*producer, request.fusion, request.table})) continue;
    layer->nodes.push_back(&node);
    layer->activation = add.activation;
    Claim claim = claim_for(*layer, request.table);
    claim.inputs.push_back(node.input(1 - side));
    claim.overwritable = {1};
    return claim;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Claim> claim_gemm(const Request& request) {
  if (const auto* add = request.node.as<Add>()) return claim_residual(request, *add);
  const std::optional<Layer> layer = as_gemm(request.node, request);
  return layer ? std::optional(claim_for(*layer, request.table)) : std::nullopt;
}

}  // namespace oned::cpu
