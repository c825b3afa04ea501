#include "backends/cpu/depthwise_rows.h"

#include "backends/cpu/elements.h"

namespace oned::cpu {
namespace {

/// Sums of byte products stay exact in a float up to this many taps.
constexpr int64_t kMaxByteTaps = (1 << 24) / (255 * 255);

/// Floats by tap and channel, with room for a vector that starts at the last one.
Buffer pack_weights(const Layer& layer, int lanes) {
  Buffer packed((layer.taps() * layer.out_channels + lanes) * sizeof(float));
  std::vector<float> taps(layer.taps());
  for (int64_t channel = 0; channel < layer.out_channels; ++channel) {
    layer.read_weights(channel, taps);
    for (int64_t tap = 0; tap < layer.taps(); ++tap) {
      packed.as<float>()[tap * layer.out_channels + channel] = taps[tap];
    }
  }
  return packed;
}

}  // namespace

DepthwiseRows::DepthwiseRows(const Layer& layer, const KernelTable& table, WeightCache& cache)
    : rows_(layer.window.rows),
      size_(element_size(layer.output->dtype())),
      kernel_(kernels_for(table, layer.output->type).depthwise),
      weights_(cache.get(*layer.weights->data, "depthwise " + layer.weights_key(),
                         [&] { return pack_weights(layer, table.lanes); })),
      bias_(layer.out_channels + table.lanes),
      scale_(bias_.size()) {
  for (int64_t channel = 0; channel < layer.out_channels; ++channel) {
    bias_[channel] = static_cast<float>(layer.bias_at(channel));
    if (!layer.is_float()) scale_[channel] = layer.scale_at(channel);
  }
  const WindowAxis& columns = layer.window.columns;
  args_ = {.in_width = columns.input,
           .kernel_width = columns.taps,
           .stride = columns.stride,
           .dilation = columns.dilation,
           .pad_before = columns.pad_before,
           .weights_stride = layer.out_channels,
           .offset = static_cast<float>(affine_of(layer.output->type).zero_point),
           .out_width = columns.output,
           .clamp = clamp_of(layer.activation, layer.output->type)};
}

void DepthwiseRows::run(const RowRing& input, Range rows, Range channels, std::byte* output,
                        int64_t output_stride) const {
  const float* in_rows[kMaxKernelRows];
  DepthwiseArgs args = args_;
  args.in_rows = in_rows;
  args.in_stride = input.pixel_stride;
  args.channels = channels.size();
  args.bias = &bias_[channels.first];
  args.scale = &scale_[channels.first];
  args.out = output;
  args.out_stride = output_stride;
  for (int64_t y = rows.first; y < rows.end; ++y) {
    int64_t skipped = 0;
    args.kernel_rows = 0;
    for (int64_t tap = 0; tap < rows_.taps; ++tap) {
      const int64_t row = rows_.position(y, tap);
      skipped += row < 0;
      if (row < 0 || row >= rows_.input) continue;
      const int64_t place = row < input.count ? row : row % input.count;
      in_rows[args.kernel_rows++] = input.first + place * input.row_stride;
    }
    args.weights = weights_->as<float>().data() + channels.first +
                   (args.kernel_rows > 0 ? skipped : 0) * args.kernel_width * args.weights_stride;
    kernel_(args);
    args.out += args.out_width * output_stride * size_;
  }
}

bool has_depthwise_kernel(const Layer& layer) {
  return is_depthwise(layer) && layer.window.rows.taps <= DepthwiseRows::kMaxKernelRows &&
         (layer.kind != Numbers::kBytes || layer.taps() <= kMaxByteTaps);
}

}  // namespace oned::cpu
