#include "backends/cpu/hybrid.h"

#include "backends/cpu/band.h"
#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"

namespace oned::cpu {
namespace {

bool is_one_pixel(const WindowAxis& axis) {
  return axis.input == 1 && axis.output == 1 && axis.taps == 1 && axis.pad_before == 0;
}

/// A tile is a thread's share of an image's bands, since each tile has to find the image's range.
/// Images of one pixel are the rows of a matrix, and are multiplied several at a time.
class HybridKernel : public Kernel {
 public:
  HybridKernel(const Layer& layer, const KernelTable& table, const Preparation& preparation)
      : is_matrix_(is_one_pixel(layer.window.rows) && is_one_pixel(layer.window.columns)),
        layer_(is_matrix_ ? as_one_image(layer) : layer),
        packed_(layer_, table, preparation.weights),
        stride_(layer.out_channels + table.lanes),
        bands_(layer_.window.rows.output,
               divide_up(layer_.pixels() / layer_.images * stride_, kBandSums),
               row_unit(layer_, packed_)),
        band_(layer_, packed_, bands_.largest()),
        shares_(bands_.parts(), preparation.threads),
        clamp_(clamp_of(layer.activation, layer.output->type)) {}

  std::string name() const override {
    return kernel_name("hybrid", layer_.input->type, packed_.table);
  }
  int64_t tiles() const override { return layer_.images * shares_.parts(); }
  size_t scratch_bytes() const override {
    return band_.scratch_bytes() + band_pixels() * (stride_ * sizeof(int32_t) + sizeof(PixelGrid)) +
           std::min(image_size(),
                    (bands_.largest() * layer_.window.rows.stride + layer_.window.rows.extent()) *
                        row_size());
  }

  void run(const Operands& operands, int64_t tile, std::byte* scratch) const override {
    const int64_t image = tile / shares_.parts();
    const float* input = operands.input<float>() + image * image_size();
    auto* sums = reinterpret_cast<int32_t*>(scratch + band_.scratch_bytes());
    auto* grids = reinterpret_cast<PixelGrid*>(sums + band_pixels() * stride_);
    auto* bytes = reinterpret_cast<std::byte*>(grids + band_pixels());
    const KernelTable& table = packed_.table;
    const ImageQuantizer whole(input, is_matrix_ ? 0 : image_size(), layer_.row_scheme, table);
    // Padding needs the image's zero, which widening to int16 then takes off.
    const Decoding decoding = {0, is_matrix_ ? 0 : static_cast<float>(whole.zero())};
    const int32_t taken_off =
        packed_.format == Format::kInt16 ? static_cast<int32_t>(decoding.zero) : 0;

    const Range share = shares_[tile % shares_.parts()];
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
      packed_.multiply(
          pixels, packed_.all_panels(),
          {.first = reinterpret_cast<std::byte*>(sums), .stride = stride_, .is_raw = true});

      const int64_t first_pixel =
          (image * layer_.window.rows.output + some.first) * layer_.window.columns.output;
      for (int64_t pixel = 0; pixel < pixels.count; ++pixel) {
        const PixelGrid grid = is_matrix_ ? grids[pixel] : PixelGrid{whole.scale(), whole.zero()};
        table.finish_hybrid({sums + pixel * stride_, packed_.weight_sums.as<int32_t>().data(),
                             grid.zero - taken_off, grid.scale, packed_.scale.as<float>().data(),
                             packed_.offset.as<float>().data(),
                             operands.output<float>() + (first_pixel + pixel) * layer_.out_channels,
                             layer_.out_channels, clamp_});
      }
    }
  }

 private:
  static constexpr int64_t kBandSums = 6 << 10;

  struct PixelGrid {
    float scale;
    int32_t zero;
  };

  static Layer as_one_image(Layer layer) {
    layer.window = {.rows = {.input = layer.images, .output = layer.images}};
    layer.images = 1;
    return layer;
  }

  int64_t row_size() const { return layer_.window.columns.input * layer_.in_channels; }
  int64_t image_size() const { return layer_.window.rows.input * row_size(); }
  int64_t band_pixels() const { return bands_.largest() * layer_.window.columns.output; }

  bool is_matrix_;
  Layer layer_;
  PackedLayer packed_;
  /// Between the sums of two pixels.
  int64_t stride_;
  Split bands_;
  Band band_;
  Split shares_;
  Clamp clamp_;
};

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
  const std::optional<Layer> layer = for_bands(as_layer(request));
  if (!layer || layer->kind != Numbers::kHybrid) return std::nullopt;
  return Claim{layer->nodes,
               {layer->input},
               {},
               [layer = *layer, &table = request.table](const Preparation& preparation) {
                 return Variants{std::make_shared<HybridKernel>(layer, table, preparation)};
               }};
}

}  // namespace oned::cpu
