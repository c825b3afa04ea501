// Convolutions and fully connected operators as matrix products. A row of the product is an output
// pixel, and is read straight from the windows of a band: no patch is ever copied out.

#include <cstring>

#include "backends/cpu/band.h"
#include "backends/cpu/claims.h"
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

class GemmKernel : public Kernel {
 public:
  GemmKernel(const Layer& layer, std::shared_ptr<const PackedLayer> packed, Blocking blocking)
      : layer_(layer),
        packed_(std::move(packed)),
        bands_(layer.window.rows.output, blocking.bands, row_unit(layer, *packed_)),
        panel_groups_(std::ssize(packed_->panels), blocking.panel_groups),
        band_(layer, *packed_, bands_.largest()),
        size_(element_size(layer.input->dtype())),
        decoding_(decoding_of(layer.input->type)),
        clamp_(clamp_of(layer.activation, layer.output->type)) {}

  std::string name() const override {
    return kernel_name(layer_.scattering ? "transposed" : "gemm", layer_.input->type,
                       packed_->table);
  }
  int64_t tiles() const override { return panel_groups_.parts() * layer_.images * bands_.parts(); }
  size_t scratch_bytes() const override {
    return band_.scratch_bytes() +
           (layer_.scattering ? bands_.largest() * row_elements() * size_ : 0);
  }

  void run(const Operands& operands, int64_t tile, std::byte* scratch) const override {
    const auto& [rows, columns] = layer_.window;
    const Range some = bands_[tile % bands_.parts()];
    const int64_t image = tile / bands_.parts() % layer_.images;
    const int64_t first_pixel = (image * rows.input + band_.input_rows(some).first) * columns.input;
    const Rows pixels = band_.stage(operands.inputs[0] + first_pixel * layer_.in_channels * size_,
                                    some, decoding_, scratch);

    const int64_t first = (image * rows.output + some.first) * row_elements();
    Target target{
        layer_.scattering ? scratch + band_.scratch_bytes() : operands.outputs[0] + first * size_,
        layer_.out_channels, clamp_};
    if (operands.inputs.size() > 1) target.residual = operands.input<float>(1) + first;
    packed_->multiply(pixels, panel_groups_[tile / bands_.parts() / layer_.images], target);
    if (layer_.scattering) scatter(target.first, image, some, operands.outputs[0]);
  }

 private:
  int64_t row_elements() const { return layer_.window.columns.output * layer_.out_channels; }

  /// Moves each pixel's phases to their places in a transposed convolution's result.
  void scatter(const std::byte* phases, int64_t image, Range some, std::byte* result) const {
    const auto& [rows, columns] = *layer_.scattering;
    const int64_t pixel_bytes = layer_.filters() * size_;
    for (int64_t fine = some.first * rows.stride; fine < some.end * rows.stride; ++fine) {
      const int64_t y = fine - rows.pad_before;
      if (y < 0 || y >= rows.input) continue;
      const std::byte* from = phases + (fine / rows.stride - some.first) * row_elements() * size_ +
                              fine % rows.stride * columns.stride * pixel_bytes;
      std::byte* to = result + (image * rows.input + y) * columns.input * pixel_bytes;
      for (int64_t x = -columns.pad_before; x < columns.input; x += columns.stride) {
        const int64_t left = std::max<int64_t>(x, 0),
                      right = std::min(x + columns.stride, columns.input);
        if (left < right)
          std::memcpy(to + left * pixel_bytes, from + (left - x) * pixel_bytes,
                      (right - left) * pixel_bytes);
        from += layer_.phases * pixel_bytes;
      }
    }
  }

  Layer layer_;
  std::shared_ptr<const PackedLayer> packed_;
  Split bands_;
  Split panel_groups_;
  Band band_;
  int64_t size_;
  Decoding decoding_;
  Clamp clamp_;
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
    by_panels &= !layer.scattering;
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
    variants.push_back(std::make_shared<GemmKernel>(layer, packed, blocking));
  }
  return variants;
}

std::optional<Layer> as_gemm(const Request& request) {
  const std::optional<Layer> layer = as_layer(request);
  return layer && layer->kind != Numbers::kHybrid ? for_bands(layer) : std::nullopt;
}

Claim claim_for(const Layer& layer, const KernelTable& table) {
  return {layer.nodes, {layer.input}, {}, [layer, &table](const Preparation& preparation) {
            return prepare(layer, table, preparation);
          }};
}

}  // namespace

/// add(layer(x), y) in floats, where y has the sum's shape.
std::optional<Claim> claim_residual(const Request& request) {
  const Node& node = request.node;
  const std::optional<Activation> clamp = request.clamp_with(node.as<Add>()->activation);
  const auto is_whole = [&](const Value* in) {
    return in->type.elements() == node.output()->type.elements();
  };
  if (!clamp || !std::ranges::all_of(node.inputs(), is_whole)) return std::nullopt;
  for (const int side : {1, 0}) {
    const Node* producer = request.fusable_producer(*node.input(side));
    std::optional<Layer> layer =
        producer ? as_gemm({{*producer, request.fusion}, request.table}) : std::nullopt;
    if (!layer || layer->activation != Activation::kNone || layer->scattering ||
        is_depthwise(*layer))
      continue;
    layer->nodes.push_back(&node);
    layer->activation = *clamp;
    Claim claim = claim_for(*layer, request.table);
    claim.inputs.push_back(node.input(1 - side));
    claim.overwritable = {1};
    return claim;
  }
  return std::nullopt;
}

std::optional<Claim> claim_gemm(const Request& request) {
  const std::optional<Layer> layer = as_gemm(request);
  return layer ? std::optional(claim_for(*layer, request.table)) : std::nullopt;
}

}  // namespace oned::cpu
