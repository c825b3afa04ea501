// A dense layer as a task of its own.

#include <cstring>

#include "backends/cpu/denormals.h"
#include "backends/cpu/dense_rows.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/winograd.h"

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
  GemmKernel(const FusedLayer& fused, const std::shared_ptr<const PackedLayer>& packed,
             Blocking blocking)
      : bands_(fused.layer.window.rows.output, blocking.bands, row_unit(fused.layer, *packed)),
        panel_groups_(std::ssize(packed->panels), blocking.panel_groups),
        rows_(fused, packed, bands_.largest()),
        layer_(rows_.layer()),
        size_(packed->stored_size) {}

  std::string name() const override {
    return rows_.packed().kernel_name(layer_.scattering ? "transposed" : "gemm", layer_);
  }
  int64_t tiles() const override { return panel_groups_.parts() * layer_.images * bands_.parts(); }
  size_t scratch_bytes() const override {
    return rows_.scratch_bytes() +
           (layer_.scattering ? bands_.largest() * row_elements() * size_ : 0);
  }

  void run(const Operands& io, int64_t tile, std::byte* scratch) const override {
    const DenormalsAsZero for_now;
    const Range some = bands_[tile % bands_.parts()];
    const int64_t image = tile / bands_.parts() % layer_.images;
    const Range panels = panel_groups_[tile / bands_.parts() / layer_.images];
    const int64_t first = (image * layer_.window.rows.output + some.first) * row_elements() +
                          rows_.packed().channels_of(panels).first;
    std::byte* output =
        layer_.scattering ? scratch + rows_.scratch_bytes() : io.outputs[0] + first * size_;
    rows_.run(io,
              {rows_.input_for(io, image, some), image, some, panels, output, layer_.out_channels},
              scratch);
    if (layer_.scattering) scatter(output, image, some, io.outputs[0]);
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

  Split bands_;
  Split panel_groups_;
  DenseRows rows_;
  const Layer& layer_;
  int64_t size_;
};

/// A long signal is one row, and so one band. As one column it has the same bytes, and many bands.
Layer upright(Layer layer) {
  constexpr int64_t kLong = 128;
  const auto is_one_row = [](const Window& window) {
    const WindowAxis& rows = window.rows;
    return rows.input == 1 && rows.output == 1 && rows.taps == 1 && rows.stride == 1 &&
           rows.pad_before == 0;
  };
  if (layer.window.columns.output < kLong || !is_one_row(layer.window) ||
      (layer.scattering && !is_one_row(*layer.scattering)))
    return layer;
  std::swap(layer.window.rows, layer.window.columns);
  if (layer.scattering) std::swap(layer.scattering->rows, layer.scattering->columns);
  return layer;
}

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
  constexpr int64_t kFirstCache = 24 << 10, kSecondCache = 512 << 10;
  const int64_t best_bytes = std::clamp(weight_bytes, kFirstCache, kSecondCache);
  // Many groups let a slow core leave work to the others, but each converts its band anew.
  const int groups_each =
      packed.reads_as_stored() && is_pointwise(layer) && work >= 4 << 20 ? 6 : 2;
  std::vector<Blocking> all;
  const auto add = [&](int64_t band_bytes, bool by_panels) {
    by_panels &= !layer.scattering;
    int64_t bands = divide_up(image_bytes, band_bytes);
    if (is_shared && !by_panels) bands = round_up(bands, divide_up<int64_t>(threads, layer.images));
    bands = Split(window.rows.output, bands, row_unit(layer, packed)).parts();
    const Blocking blocking{bands, is_shared && by_panels ? groups_each * threads : 1};
    if (std::ranges::count(all, blocking) == 0) all.push_back(blocking);
  };
  // Threads should share the smaller operand.
  const bool by_panels =
      weight_bytes > in_bytes * layer.images && std::ssize(packed.panels) >= 2 * threads;
  add(best_bytes, by_panels);
  add(best_bytes, !by_panels);
  add(best_bytes * 4, by_panels);
  add(best_bytes / 2, by_panels);
  return all;
}

}  // namespace

Variants dense_kernels(const FusedLayer& fused, const KernelTable& table,
                       const Preparation& preparation) {
  if (Variants faster = winograd_kernels(fused, table, preparation); !faster.empty()) return faster;
  if (Variants lean = narrow_kernels(fused, table, preparation.threads); !lean.empty()) return lean;
  FusedLayer flat = fused;
  flat.layer = upright(flattened(fused.layer));
  const auto packed = std::make_shared<const PackedLayer>(flat.layer, table, preparation.weights);
  Variants variants;
  for (const Blocking blocking : blockings(flat.layer, *packed, preparation.threads)) {
    variants.push_back(std::make_shared<GemmKernel>(flat, packed, blocking));
  }
  return variants;
}

}  // namespace oned::cpu
