// Layers whose weights alone are quantized. With a row or two of input, their time goes into
// reading the weights, so these stay the integers of the file.

#include "backends/cpu/band.h"
#include "backends/cpu/denormals.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/fused_layer.h"

namespace oned::cpu {
namespace {

constexpr int64_t kMostRows = 2;
/// As floats, fewer lie in a near cache.
constexpr int64_t kLeastWeights = 128 << 10;

/// A tile is some output channels.
class NarrowKernel : public Kernel {
 public:
  NarrowKernel(FusedLayer fused, NarrowDot dot, const KernelTable& table, int threads)
      : fused_(std::move(fused)),
        layer_(fused_.layer),
        weights_(*layer_.weights->quantized_form),
        dot_(dot),
        table_(table),
        factors_(layer_, table.lanes),
        channels_(Split::among(threads, layer_.out_channels, layer_.depth(), kUnit)),
        clamp_(clamp_of(layer_.activation, layer_.output->type)) {
    for (int64_t channel = 0; channel < layer_.out_channels; ++channel)
      factors_.scale[channel] = weights_.type.quantization.affine(channel).scale;
  }

  std::string name() const override {
    return kernel_name(concat("weights_", short_name(weights_.type.dtype)), {}, table_);
  }
  int64_t tiles() const override { return channels_.parts(); }
  size_t scratch_bytes() const override { return (layer_.depth() + channels_.largest()) * 4; }

  void run(const Operands& io, int64_t tile, std::byte* scratch) const override {
    const DenormalsAsZero for_now;
    const Range some = channels_[tile];
    const int64_t depth = layer_.depth(), width = layer_.out_channels;
    const std::byte* weights =
        weights_.data.data() + byte_size(weights_.type.dtype, some.first * depth);
    float* sums = reinterpret_cast<float*>(scratch) + depth;
    for (int64_t row = 0; row < layer_.pixels(); ++row) {
      dot_(in_order(io.input<float>() + row * depth, sums - depth), weights, depth, some.size(),
           sums);
      float* out = io.output<float>() + row * width;
      for (int64_t i = some.first; i < some.end; ++i) {
        float sum = sums[i - some.first] * factors_.scale[i] + factors_.offset[i];
        if (i < fused_.residual_channels)
          sum += io.input<float>(fused_.residual)[row * fused_.residual_channels + i];
        out[i] = std::clamp(sum, clamp_.min, clamp_.max);
      }
    }
    fused_.epilogue(io, {io.outputs[0] + some.first * 4, width, {0, layer_.pixels()}, some});
  }

 private:
  static constexpr int64_t kUnit = 16;

  /// As NarrowDot takes it.
  const float* in_order(const float* row, float* scratch) const {
    if (weights_.type.dtype != DType::kInt4) return row;
    const int64_t half = layer_.depth() / 2;
    for (int64_t i = 0; i < half; ++i) scratch[i] = row[2 * i], scratch[half + i] = row[2 * i + 1];
    return scratch;
  }

  FusedLayer fused_;
  const Layer& layer_;
  const Tensor& weights_;
  NarrowDot dot_;
  const KernelTable& table_;
  ChannelFactors factors_;
  Split channels_;
  Clamp clamp_;
};

}  // namespace

Variants narrow_kernels(const FusedLayer& fused, const KernelTable& table, int threads) {
  const Layer& layer = fused.layer;
  const Tensor* weights = layer.weights->quantized_form.get();
  if (weights == nullptr || !layer.is_float() || !is_pointwise(layer) || layer.groups != 1 ||
      layer.depth_stride != 1 || layer.depth() % kNarrowDepthUnit != 0 || fused.gate >= 0 ||
      layer.pixels() > kMostRows || weights->type.elements() < kLeastWeights) {
    return {};
  }
  const Quantization& grid = weights->type.quantization;
  const bool has_row_scales =
      !grid.is_per_channel() || (grid.axis == 0 && std::ssize(grid.scale) == layer.out_channels);
  const DType type = weights->type.dtype;
  const NarrowDot dot = type == DType::kInt4    ? table.dot_int4_rows
                        : type == DType::kInt8  ? table.dot_int8_rows
                        : type == DType::kInt16 ? table.dot_int16_rows
                                                : nullptr;
  if (dot == nullptr || !has_row_scales || std::ranges::any_of(grid.zero_point, std::identity()))
    return {};
  return {std::make_shared<NarrowKernel>(fused, dot, table, threads)};
}

}  // namespace oned::cpu
