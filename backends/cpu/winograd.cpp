// 3x3 layers by Winograd's method. A square of 4x4 outputs takes 36 products for each pair of
// channels in place of 144, and one of 2x2 takes 16 in place of 36.

#include "backends/cpu/winograd.h"

#include <cstring>
#include <mutex>

#include "backends/cpu/denormals.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/winograd_weights.h"

namespace oned::cpu {
namespace {

constexpr int64_t kMaxPoints = 36;
/// In a tile.
constexpr int64_t kMaxSquares = 96;

int64_t squares_of(const Layer& layer, int outputs) {
  return layer.images * divide_up(layer.window.rows.output, outputs) *
         divide_up(layer.window.columns.output, outputs);
}

/// The plain weights, for the squares that hold an infinity or a NaN, which the transforms would
/// spread. Most models never need them, so they are packed at their first use.
class PlainWeights {
 public:
  const PackedLayer& of(const Layer& layer, const KernelTable& table) {
    std::call_once(once_, [&] {
      WeightCache cache;
      table_ = table;
      table_.bfloat = nullptr;
      packed_.emplace(layer, table_, cache);
    });
    return *packed_;
  }

 private:
  std::once_flag once_;
  KernelTable table_;
  std::optional<PackedLayer> packed_;
};

/// A tile is some squares, and some panels.
struct Blocking {
  int64_t batches;
  int64_t panel_groups;
  bool operator==(const Blocking&) const = default;
};

class WinogradKernel : public Kernel {
 public:
  WinogradKernel(FusedLayer fused, std::shared_ptr<const WinogradWeights> weights,
                 std::shared_ptr<PlainWeights> plain, const KernelTable& table, Blocking blocking)
      : fused_(std::move(fused)),
        layer_(fused_.layer),
        weights_(std::move(weights)),
        plain_(std::move(plain)),
        table_(table),
        transforms_((layer_.is_float() ? table.float_winograd
                                       : table.byte_winograd)[weights_->outputs / 4]),
        size_(element_size(layer_.input->dtype())),
        across_(divide_up(layer_.window.columns.output, weights_->outputs)),
        down_(divide_up(layer_.window.rows.output, weights_->outputs)),
        batches_(squares_of(layer_, weights_->outputs), blocking.batches),
        panel_groups_(std::ssize(weights_->panels), blocking.panel_groups),
        // An odd number of cache lines, so that the points fall into all the cache's sets.
        point_bytes_(round_up<int64_t>(weights_->words * 4, Buffer::kAlignment) |
                     Buffer::kAlignment),
        decoding_(decoding_of(layer_.input->type)),
        clamp_(clamp_of(layer_.activation, layer_.output->type)),
        padding_(layer_.in_channels * size_,
                 static_cast<std::byte>(affine_of(layer_.input->type).zero_point)),
        zeros_(kMaxPanelVectors * table.lanes) {
    for (int64_t square = 0; square < batches_.largest(); ++square)
      square_offsets_.push_back(square * (weights_->points() * point_bytes_ + Buffer::kAlignment));
    sums_offset_ = square_offsets_.back() + weights_->points() * point_bytes_;
  }

  std::string name() const override {
    return kernel_name(concat("winograd", weights_->outputs), layer_.input->type, table_);
  }
  int64_t tiles() const override { return panel_groups_.parts() * batches_.parts(); }
  size_t scratch_bytes() const override {
    return sums_offset_ + batches_.largest() * (weights_->points() + 1) * std::ssize(zeros_) * 4;
  }

  void run(const Operands& io, int64_t tile, std::byte* scratch) const override {
    const DenormalsAsZero for_now;
    const Range batch = batches_[tile % batches_.parts()];
    const Range panels = panel_groups_[tile / batches_.parts()];
    Square squares[kMaxSquares];
    bool has_points = false;
    for (int64_t i = 0; i < batch.size(); ++i) {
      squares[i] = read_square(io, batch.first + i, scratch + square_offsets_[i]);
      has_points |= squares[i].has_points;
    }
    std::byte* sums = scratch + sums_offset_;
    for (int64_t index = panels.first; index < panels.end; ++index) {
      const Panel& panel = weights_->panels[index];
      const int64_t width = panel.vectors * table_.lanes, stride = (weights_->points() + 1) * width;
      if (has_points) multiply(scratch, batch.size(), panel, sums, stride);
      for (int64_t i = 0; i < batch.size(); ++i) {
        if (squares[i].has_points) {
          write_square(io, squares[i], panel, sums + i * stride * 4);
        } else {
          compute_plainly(io, squares[i], index, scratch + square_offsets_[i]);
        }
      }
    }
    if (!fused_.epilogue.empty())
      finish(io, {squares, squares + batch.size()}, channels_of(weights_->panels, panels));
  }

 private:
  /// Of outputs.
  struct Square {
    int64_t first_pixel;
    int64_t rows;
    int64_t width;
    /// If not, its scratch memory has its input pixels.
    bool has_points;
  };

  Square read_square(const Operands& io, int64_t number, std::byte* to) const {
    const auto& [rows, columns] = layer_.window;
    const int64_t outputs = weights_->outputs, side = weights_->side();
    const int64_t image = number / across_ / down_, top = number / across_ % down_ * outputs;
    const int64_t left = number % across_ * outputs, pixel_bytes = std::ssize(padding_);
    const std::byte* pixels[kMaxPoints];
    for (int64_t row = 0; row < side; ++row) {
      const int64_t y = rows.position(top, row), start = (image * rows.input + y) * columns.input;
      for (int64_t column = 0; column < side; ++column) {
        const int64_t x = columns.position(left, column);
        const bool is_inside = 0 <= y && y < rows.input && 0 <= x && x < columns.input;
        pixels[row * side + column] =
            is_inside ? io.inputs[0] + (start + x) * pixel_bytes : padding_.data();
      }
    }
    const bool has_points =
        transforms_.to_points({pixels, layer_.in_channels, decoding_, to, point_bytes_});
    for (int64_t i = 0; !has_points && i < side * side; ++i)
      std::memcpy(to + i * pixel_bytes, pixels[i], pixel_bytes);
    return {(image * rows.output + top) * columns.output + left,
            std::min(outputs, rows.output - top), std::min(outputs, columns.output - left),
            has_points};
  }

  void multiply(const std::byte* points, int64_t squares, const Panel& panel, std::byte* sums,
                int64_t stride) const {
    const int64_t width = panel.vectors * table_.lanes, matrix_bytes = weights_->words * width * 4;
    const ptrdiff_t one_segment = 0;
    GemmArgs args{.a = points,
                  .row_offsets = square_offsets_.data(),
                  .rows = squares,
                  .segment_offsets = &one_segment,
                  .segments = 1,
                  .segment_words = weights_->words,
                  .weights = weights_->weights->data() + panel.weights_offset,
                  .start = zeros_.data(),
                  .out = sums,
                  .out_stride = stride,
                  .upcoming_bytes = matrix_bytes};
    for (int64_t point = 0; point < weights_->points(); ++point) {
      args.upcoming = args.weights + matrix_bytes;
      weights_->kernels.panels[panel.vectors - 1].run(args);
      args.a += point_bytes_;
      args.weights += matrix_bytes;
      args.out += width * 4;
    }
  }

  void write_square(const Operands& io, const Square& square, const Panel& panel,
                    const std::byte* sums) const {
    const int64_t channels = layer_.out_channels;
    const int64_t at = square.first_pixel * channels + panel.first_column;
    transforms_.from_points({sums, panel.vectors * table_.lanes * 4, panel.columns, square.rows,
                             square.width, &weights_->factors.scale[panel.first_column],
                             &weights_->factors.offset[panel.first_column],
                             fused_.residual < 0 ? nullptr : io.input<float>(fused_.residual) + at,
                             io.outputs[0] + at * size_, layer_.window.columns.output * channels,
                             channels, clamp_});
  }

  void compute_plainly(const Operands& io, const Square& square, int64_t panel,
                       const std::byte* pixels) const {
    const int64_t pixel = std::ssize(padding_), row = weights_->side() * pixel;
    const ptrdiff_t pixel_offsets[] = {0, pixel, 2 * pixel, 3 * pixel};
    const ptrdiff_t row_offsets[] = {0, row, 2 * row};
    const int64_t channels = layer_.out_channels;
    for (int64_t y = 0; y < square.rows; ++y) {
      const int64_t at = (square.first_pixel + y * layer_.window.columns.output) * channels +
                         weights_->panels[panel].first_column;
      Target target{io.outputs[0] + at * size_, channels, clamp_};
      if (fused_.residual >= 0)
        target.residual = {io.input<float>(fused_.residual) + at, channels, channels};
      plain_->of(layer_, table_)
          .multiply({pixels + y * row, pixel_offsets, square.width, row_offsets},
                    {panel, panel + 1}, target);
    }
  }

  /// Applies the epilogue along the rows of neighbouring squares.
  void finish(const Operands& io, std::span<const Square> squares, Range channels) const {
    const int64_t image_width = layer_.window.columns.output, stride = layer_.out_channels;
    for (size_t next = 0; next < squares.size();) {
      const Square& first = squares[next];
      int64_t width = 0;
      do {
        width += squares[next++].width;
      } while (next < squares.size() && squares[next].first_pixel % image_width != 0);
      for (int64_t y = 0; y < first.rows; ++y) {
        const int64_t pixel = first.first_pixel + y * image_width;
        fused_.epilogue(io, {io.outputs[0] + (pixel * stride + channels.first) * size_,
                             stride,
                             {pixel, pixel + width},
                             channels});
      }
    }
  }

  FusedLayer fused_;
  const Layer& layer_;
  std::shared_ptr<const WinogradWeights> weights_;
  std::shared_ptr<PlainWeights> plain_;
  const KernelTable& table_;
  const WinogradKernels& transforms_;
  int64_t size_;
  /// Squares in an image.
  int64_t across_;
  int64_t down_;
  Split batches_;
  Split panel_groups_;
  int64_t point_bytes_;
  Decoding decoding_;
  Clamp clamp_;
  /// A pixel outside the image.
  std::vector<std::byte> padding_;
  std::vector<float> zeros_;
  /// In scratch memory.
  std::vector<ptrdiff_t> square_offsets_;
  int64_t sums_offset_;
};

/// A rough time, in float multiply-adds, for squares of `outputs` a side, or with 0 for the plain
/// product. `product` is the time of one of its own, and `weight_bytes` the size of a weight.
double cost_of(const Layer& layer, int outputs, double product, double weight_bytes) {
  // Those of a transform for each point and channel, and of a byte from the main memory.
  constexpr double kTransform = 6, kByte = 2.7;
  const auto depth = static_cast<double>(layer.in_channels),
             columns = static_cast<double>(round_up(layer.out_channels, 8));
  const double points = outputs == 0 ? 9 : (outputs + 2) * (outputs + 2);
  const double transforms = outputs == 0 ? 0 : kTransform * (std::max(depth, 16.0) + columns);
  const double computing = static_cast<double>(squares_of(layer, std::max(outputs, 1))) * points *
                           (depth * columns * product + transforms);
  const double reading = points * depth * columns * weight_bytes * kByte;
  return std::max(computing, reading) + std::min(computing, reading) / 4;
}

/// The side of the fastest square, up to `largest`, or 0 for none.
int best_square(const Layer& layer, int largest, bool has_byte_products) {
  const bool is_float = layer.is_float();
  const double product = is_float ? 1 : 0.6, bytes = is_float ? 4 : 2;
  // The weights grow, so the gain must be clear.
  double least =
      0.8 * (has_byte_products ? cost_of(layer, 0, 0.28, 1) : cost_of(layer, 0, product, bytes));
  int best = 0;
  for (int outputs = 2; outputs <= largest; outputs += 2) {
    const double cost = cost_of(layer, outputs, product, bytes);
    if (cost < least) least = cost, best = outputs;
  }
  return best;
}

/// The blockings worth timing, the likeliest first.
std::vector<Blocking> blockings(const Layer& layer, const WinogradWeights& weights, int threads) {
  const int64_t squares = squares_of(layer, weights.outputs);
  const int64_t square_bytes = weights.points() * weights.words * 4;
  const auto weight_bytes = static_cast<int64_t>(weights.weights->size());
  const int64_t unit = weights.kernels.panels[weights.panels[0].vectors - 1].rows;
  std::vector<Blocking> all;
  const auto add = [&](int64_t batch_bytes, bool by_panels) {
    const int64_t most = std::clamp(batch_bytes / square_bytes / unit * unit, unit, kMaxSquares);
    const int64_t batches = round_up(divide_up(squares, most), by_panels ? 1 : threads);
    const Blocking blocking{batches, by_panels ? threads : 1};
    if (std::ranges::count(all, blocking) == 0) all.push_back(blocking);
  };
  // Each batch reads all the weights, so it grows with them, and threads share the smaller.
  const int64_t best_bytes = std::clamp<int64_t>(weight_bytes / 2, 16 << 10, 1 << 20);
  const bool by_panels = weight_bytes > 2 * squares * square_bytes;
  add(best_bytes, by_panels);
  add(best_bytes, !by_panels);
  add(best_bytes / 2, by_panels);
  add(best_bytes * 2, by_panels);
  return all;
}

}  // namespace

bool suits_winograd(const Layer& layer) {
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return is_plain(layer.window.rows) && is_plain(layer.window.columns) && layer.groups == 1 &&
         !layer.scattering && (layer.is_float() || layer.kind == Numbers::kBytes) &&
         best_square(layer, 4, false) > 0;
}

Variants winograd_kernels(const FusedLayer& fused, const KernelTable& table,
                          const Preparation& preparation) {
  const Layer& layer = fused.layer;
  if (!suits_winograd(layer) ||
      (fused.residual >= 0 && fused.residual_channels != layer.out_channels))
    return {};
  const bool has_byte_products = format_for(layer, table) == Format::kBytes;
  int outputs = best_square(layer, 4, has_byte_products);
  if (outputs > 0) outputs = best_square(layer, largest_safe_square(layer), has_byte_products);
  if (outputs == 0) return {};
  const auto weights =
      std::make_shared<const WinogradWeights>(layer, outputs, table, preparation.weights);
  const auto plain = std::make_shared<PlainWeights>();
  Variants variants;
  for (const Blocking blocking : blockings(layer, *weights, preparation.threads)) {
    variants.push_back(std::make_shared<WinogradKernel>(fused, weights, plain, table, blocking));
  }
  return variants;
}

}  // namespace oned::cpu
