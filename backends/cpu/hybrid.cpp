#include "backends/cpu/hybrid.h"

#include "backends/cpu/band.h"
#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"

namespace oned::cpu {
namespace {

bool is_one_pixel(const WindowAxis& axis) {
  return axis.input == 1 && axis.output == 1 && axis.taps == 1 && axis.pad_before == 0;
}

/// Images of one pixel are the rows of a matrix, and are multiplied several at a time.
bool is_matrix(const Layer& layer) {
  return is_one_pixel(layer.window.rows) && is_one_pixel(layer.window.columns);
}

Layer as_one_image(Layer layer) {
  layer.window = {.rows = {.input = layer.images, .output = layer.images}};
  layer.images = 1;
  return layer;
}

/// A tile is a thread's share of an image's bands or of the panels. No smaller, since each tile has
/// to find the image's range.
class HybridKernel : public Kernel {
 public:
  HybridKernel(const Layer& layer, std::shared_ptr<const PackedLayer> packed, int band_shares,
               int panel_shares)
      : is_matrix_(is_matrix(layer)),
        layer_(is_matrix_ ? as_one_image(layer) : layer),
        packed_(std::move(packed)),
        stride_(kMaxPanelVectors * packed_->table.lanes),
        bands_(layer_.window.rows.output,
               round_up(divide_up(layer_.pixels() / layer_.images, kBandPixels), band_shares),
               row_unit(layer_, *packed_)),
        band_(layer_, *packed_, bands_.largest()),
        shares_(bands_.parts(), band_shares),
        panels_(std::ssize(packed_->panels), panel_shares),
        clamp_(clamp_of(layer.activation, layer.output->type)) {}

  std::string name() const override {
    return kernel_name("hybrid", layer_.input->type, packed_->table);
  }
  int64_t tiles() const override { return layer_.images * shares_.parts() * panels_.parts(); }
  size_t scratch_bytes() const override {
    return band_.scratch_bytes() + band_pixels() * (stride_ * sizeof(int32_t) + sizeof(Grid)) +
           std::min(image_size(),
                    (bands_.largest() * layer_.window.rows.stride + layer_.window.rows.extent()) *
                        row_size());
  }

  void run(const Operands& operands, int64_t tile, std::byte* scratch) const override {
    const Range panels = panels_[tile % panels_.parts()];
    const Range share = shares_[tile / panels_.parts() % shares_.parts()];
    const int64_t image = tile / panels_.parts() / shares_.parts();
    const float* input = operands.input<float>() + image * image_size();
    auto* sums = reinterpret_cast<int32_t*>(scratch + band_.scratch_bytes());
    auto* grids = reinterpret_cast<Grid*>(sums + band_pixels() * stride_);
    auto* bytes = reinterpret_cast<std::byte*>(grids + band_pixels());
    const KernelTable& table = packed_->table;
    const ImageQuantizer whole(input, is_matrix_ ? 0 : image_size(), layer_.row_scheme, table);
    // Padding needs the image's zero, which widening to int16 then takes off.
    const Decoding decoding = {0, is_matrix_ ? 0 : static_cast<float>(whole.zero())};
    std::fill_n(grids, band_pixels(),
                Grid{whole.scale(), packed_->format == Format::kInt16 ? 0 : whole.zero()});

    for (int64_t band = share.first; band < share.end; ++band) {
      const Range some = bands_[band], read = band_.input_rows(some);
      const float* first = input + read.first * row_size();
      if (!is_matrix_) whole(first, bytes, read.size() * row_size());
      for (int64_t row = 0; is_matrix_ && row < read.size(); ++row) {
        const ImageQuantizer own(first + row * row_size(), row_size(), layer_.row_scheme, table);
        own(first + row * row_size(), bytes + row * row_size(), row_size());
        grids[row] = {own.scale(), own.zero()};
      }
      const Rows pixels = band_.stage(bytes, some, decoding, scratch);
      const int64_t first_pixel =
          (image * layer_.window.rows.output + some.first) * layer_.window.columns.output;
      float* out = operands.output<float>() + first_pixel * layer_.out_channels;
      for (int64_t index = panels.first; index < panels.end; ++index) {
        const Panel& panel = packed_->panels[index];
        const int64_t column = panel.first_column;
        packed_->multiply_raw(pixels, panel, sums, stride_);
        table.finish_hybrid({sums, stride_, grids, &packed_->weight_sums->as<int32_t>()[column],
                             &packed_->factors.scale[column], &packed_->factors.offset[column],
                             out + column, layer_.out_channels, pixels.count, panel.columns,
                             clamp_});
      }
    }
  }

 private:
  using Grid = HybridArgs::Grid;
  /// Enough to repay reading a panel, and few enough for their sums to stay in the first cache.
  static constexpr int64_t kBandPixels = 64;

  int64_t row_size() const { return layer_.window.columns.input * layer_.in_channels; }
  int64_t image_size() const { return layer_.window.rows.input * row_size(); }
  int64_t band_pixels() const { return bands_.largest() * layer_.window.columns.output; }

  bool is_matrix_;
  Layer layer_;
  std::shared_ptr<const PackedLayer> packed_;
  /// Between the sums of two pixels.
  int64_t stride_;
  Split bands_;
  Band band_;
  Split shares_;
  Split panels_;
  Clamp clamp_;
};

Variants prepare(const Layer& layer, const KernelTable& table, const Preparation& preparation) {
  const auto packed = std::make_shared<const PackedLayer>(layer, table, preparation.weights);
  const int threads = preparation.threads;
  Variants variants = {std::make_shared<HybridKernel>(layer, packed, threads, 1)};
  if (threads > 1 && std::ssize(packed->panels) >= threads) {
    // Threads should share the smaller operand.
    const bool is_better = layer.weights->type.bytes() > layer.input->type.bytes();
    variants.insert(is_better ? variants.begin() : variants.end(),
                    std::make_shared<HybridKernel>(layer, packed, 1, threads));
  }
  return variants;
}

}  // namespace

ImageQuantizer::ImageQuantizer(const float* image, int64_t count, RowScheme scheme,
                               const KernelTable& table)
    : table_(table) {
  const auto [min, max] = table.range_of(image, count);
  grid_ = RowGrid::of(min, max, scheme);
}

void ImageQuantizer::operator()(const float* from, std::byte* to, int64_t count) const {
  table_.quantize_hybrid({.in = reinterpret_cast<const std::byte*>(from),
                          .out = to,
                          .count = count,
                          .scale = grid_.inverse,
                          .offset = static_cast<float>(grid_.zero),
                          .clamp = {static_cast<float>(grid_.lowest), 127}});
}

std::optional<Claim> claim_hybrid(const Request& request) {
  const std::optional<Layer> layer = as_layer(request);
  if (!layer || layer->kind != Numbers::kHybrid || !fits_bands(*layer)) return std::nullopt;
  return Claim{layer->nodes,
               {layer->input},
               {},
               [layer = flattened(*layer), &table = request.table](const Preparation& preparation) {
                 return prepare(layer, table, preparation);
               }};
}

}  // namespace oned::cpu
