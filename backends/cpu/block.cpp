// A depthwise layer with the dense layers before and after it, a few rows at a time. The wide
// tensors between them never exist whole, and so stay in the cache.

#include "backends/cpu/denormals.h"
#include "backends/cpu/dense_rows.h"
#include "backends/cpu/depthwise_rows.h"
#include "backends/cpu/elements.h"

namespace oned::cpu {
namespace {

/// What all the variants share.
struct Weights {
  std::shared_ptr<const PackedLayer> expansion;
  std::shared_ptr<const DepthwiseRows> depthwise;
  std::shared_ptr<const PackedLayer> projection;
};

/// A tile is a band of one image's output rows, and without a projection, a group of channels.
struct Blocking {
  int64_t bands;
  int64_t channel_groups;
  /// Output rows computed at a time.
  int64_t step;
  bool operator==(const Blocking&) const = default;
};

size_t whole_lines(int64_t bytes) { return round_up(bytes, Buffer::kAlignment); }

class BlockKernel : public Kernel {
 public:
  BlockKernel(const Block& block, const Weights& weights, const KernelTable& table,
              Blocking blocking)
      : layer_(block.depthwise.layer),
        epilogue_(block.depthwise.epilogue),
        table_(table),
        depthwise_(weights.depthwise),
        size_(element_size(layer_.input->dtype())),
        decoding_(decoding_of(layer_.input->type)),
        bands_(layer_.window.rows.output, blocking.bands),
        groups_(
            block.expansion
                ? Split(std::ssize(weights.expansion->panels), blocking.channel_groups)
                : Split(layer_.in_channels, blocking.channel_groups, Buffer::kAlignment / size_)),
        step_(std::min(blocking.step, bands_.largest())) {
    const auto& [rows, columns] = layer_.window;
    ring_rows_ = std::min(rows.input, (step_ - 1) * rows.stride + rows.extent());
    if (block.expansion) expansion_.emplace(*block.expansion, weights.expansion, ring_rows_);
    if (block.projection) projection_.emplace(*block.projection, weights.projection, step_);
    for (int64_t group = 0; group < groups_.parts(); ++group)
      ring_stride_ = std::max(ring_stride_, round_up(channels_of(group).size(), table.lanes));
    const int64_t ring_elements = ring_rows_ * columns.input * ring_stride_;
    ring_bytes_ = expansion_ || !layer_.is_float() ? whole_lines(ring_elements * 4) : 0;
    between_bytes_ = whole_lines(
        std::max(expansion_ && !layer_.is_float() ? ring_elements * size_ : 0,
                 projection_ ? step_ * columns.output * layer_.in_channels * size_ : 0));
  }

  std::string name() const override {
    const std::optional<DenseRows>& dense = projection_ ? projection_ : expansion_;
    return dense ? dense->packed().kernel_name("block", layer_)
                 : kernel_name("depthwise", layer_.input->type, table_);
  }
  int64_t tiles() const override { return groups_.parts() * layer_.images * bands_.parts(); }
  size_t scratch_bytes() const override {
    return ring_bytes_ + between_bytes_ +
           std::max(expansion_ ? expansion_->scratch_bytes() : 0,
                    projection_ ? projection_->scratch_bytes() : 0);
  }

  void run(const Operands& io, int64_t index, std::byte* scratch) const override {
    const DenormalsAsZero for_now;
    // Each thread gets a band if there are enough of them, and else a share of the channels.
    const int64_t group = index % groups_.parts(), band = index / groups_.parts();
    const Tile tile{io,
                    band / bands_.parts(),
                    group,
                    channels_of(group),
                    reinterpret_cast<float*>(scratch),
                    scratch + ring_bytes_,
                    scratch + ring_bytes_ + between_bytes_};
    const WindowAxis& axis = layer_.window.rows;
    const Range all = bands_[band % bands_.parts()];
    int64_t filled = 0;
    for (int64_t y = all.first; y < all.end; y += step_) {
      const Range rows = {y, std::min(y + step_, all.end)};
      const int64_t end = std::min(axis.position(rows.end - 1, axis.taps - 1) + 1, axis.input);
      filled = std::max(filled, axis.position(y, 0));
      while (ring_bytes_ > 0 && filled < end) {
        const int64_t stop = std::min(end, round_up(filled + 1, ring_rows_));
        fill_ring(tile, {filled, stop});
        filled = stop;
      }
      compute(tile, rows);
    }
  }

 private:
  struct Tile {
    const Operands& io;
    int64_t image;
    int64_t group;
    Range channels;
    float* ring;
    /// For what one layer hands to the next.
    std::byte* between;
    std::byte* rest;
  };

  Range channels_of(int64_t group) const {
    return expansion_ ? expansion_->packed().channels_of(groups_[group]) : groups_[group];
  }

  const std::byte* input_row(const Tile& tile, int64_t y) const {
    const auto& [rows, columns] = layer_.window;
    const int64_t pixel = (tile.image * rows.input + y) * columns.input;
    return tile.io.inputs[0] + (pixel * layer_.in_channels + tile.channels.first) * size_;
  }

  /// The rows do not wrap around.
  void fill_ring(const Tile& tile, Range rows) const {
    const int64_t width = layer_.window.columns.input;
    DecodeArgs args{expansion_ ? tile.between : input_row(tile, rows.first),
                    expansion_ ? ring_stride_ : layer_.in_channels,
                    tile.ring + rows.first % ring_rows_ * width * ring_stride_,
                    ring_stride_,
                    rows.size() * width,
                    tile.channels.size(),
                    decoding_};
    const bool gets_floats = layer_.is_float() || (expansion_ && expansion_->can_decode());
    if (expansion_) {
      std::byte* to = gets_floats ? reinterpret_cast<std::byte*>(args.out) : tile.between;
      expansion_->run(tile.io,
                      {expansion_->input_for(tile.io, tile.image, rows), tile.image, rows,
                       groups_[tile.group], to, ring_stride_, expansion_->can_decode()},
                      tile.rest);
    }
    if (gets_floats) return;
    if (args.in_stride == args.out_stride)
      args.columns += (std::exchange(args.rows, 1) - 1) * ring_stride_;
    kernels_for(table_, layer_.input->type).decode(args);
  }

  void compute(const Tile& tile, Range rows) const {
    const int64_t in_width = layer_.window.columns.input, width = layer_.window.columns.output;
    const int64_t channels = layer_.in_channels;
    const int64_t first = (tile.image * layer_.window.rows.output + rows.first) * width;
    const RowRing input =
        ring_bytes_ > 0 ? RowRing{tile.ring, ring_rows_, in_width * ring_stride_, ring_stride_}
                        : RowRing{reinterpret_cast<const float*>(input_row(tile, 0)),
                                  layer_.window.rows.input, in_width * channels, channels};
    std::byte* output = tile.io.outputs[0];
    std::byte* to =
        projection_ ? tile.between : output + (first * channels + tile.channels.first) * size_;
    depthwise_->run(input, rows, tile.channels, to, channels);
    epilogue_(tile.io, {to, channels, {first, first + rows.size() * width}, tile.channels});
    if (!projection_) return;
    const int64_t results = projection_->layer().out_channels;
    projection_->run(tile.io,
                     {to, tile.image, rows, projection_->packed().all_panels(),
                      output + first * results * size_, results},
                     tile.rest);
  }

  Layer layer_;
  Epilogue epilogue_;
  const KernelTable& table_;
  std::optional<DenseRows> expansion_;
  std::shared_ptr<const DepthwiseRows> depthwise_;
  std::optional<DenseRows> projection_;
  int64_t size_;
  Decoding decoding_;
  Split bands_;
  /// Of the expansion's panels, or else of the channels.
  Split groups_;
  int64_t step_;
  /// The ring holds the depthwise layer's input as floats, unless that can be read where it lies.
  int64_t ring_rows_;
  int64_t ring_stride_ = 0;
  size_t ring_bytes_;
  size_t between_bytes_;
};

/// The blockings worth timing, the likeliest first.
std::vector<Blocking> blockings(const Block& block, int threads) {
  const Layer& layer = block.depthwise.layer;
  const auto& [rows, columns] = layer.window;
  const int64_t channels = layer.in_channels, pixels = rows.output * columns.output;
  const int64_t terms = layer.taps() + (block.expansion ? block.expansion->layer.depth() : 0) +
                        (block.projection ? block.projection->layer.out_channels : 0);
  const bool is_shared = threads > 1 && layer.pixels() * channels * terms >= 96 << 10;
  const int64_t shares = is_shared ? divide_up<int64_t>(threads, layer.images) : 1;

  std::vector<Blocking> all;
  const auto add = [&](int64_t bands, int64_t groups, int64_t step_pixels) {
    const int64_t height = divide_up(rows.output, bands);
    const int64_t steps = std::max<int64_t>(height * columns.output / step_pixels, 1);
    const Blocking blocking{bands, groups, divide_up(height, steps)};
    if (std::ranges::count(all, blocking) == 0) all.push_back(blocking);
  };
  // A step should repay reading the weights, and still fit the first cache.
  constexpr int64_t kStepElements = 4 << 10, kLeastPixels = 24;
  const int64_t step_pixels = std::max(kStepElements / channels, kLeastPixels);
  if (!block.projection && pixels <= 2 * channels) {
    add(1, round_up(divide_up(channels, 32), shares), 8 * kLeastPixels);
    add(1, round_up(divide_up(channels, 128), shares), 2 * kLeastPixels);
  }
  // With several bands each, a thread on a slow core can leave some to the others. A band must be
  // worth a claim, and an expansion repeats the rows at its edges.
  const int64_t least_rows =
      block.expansion ? 6 * rows.extent() / rows.stride : divide_up(step_pixels, columns.output);
  const int64_t bands_each = std::clamp<int64_t>(rows.output / (shares * least_rows), 1, 6);
  if (shares > 1) add(shares * bands_each, 1, step_pixels);
  add(shares, 1, step_pixels);
  add(shares, 1, 3 * step_pixels);
  if (!block.projection) add(1, round_up(divide_up(channels, 48), shares), 4 * kLeastPixels);
  if (shares > 1 && pixels < 1024) add(1, 1, step_pixels);
  return all;
}

}  // namespace

Variants block_kernels(const Block& block, const KernelTable& table,
                       const Preparation& preparation) {
  const auto pack = [&](const std::optional<FusedLayer>& dense) {
    return dense ? std::make_shared<const PackedLayer>(dense->layer, table, preparation.weights)
                 : nullptr;
  };
  const Weights weights{
      pack(block.expansion),
      std::make_shared<const DepthwiseRows>(block.depthwise.layer, table, preparation.weights),
      pack(block.projection)};
  Variants variants;
  for (const Blocking blocking : blockings(block, preparation.threads)) {
    variants.push_back(std::make_shared<BlockKernel>(block, weights, table, blocking));
  }
  return variants;
}

}  // namespace oned::cpu
