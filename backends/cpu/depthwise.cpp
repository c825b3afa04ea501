#include "backends/common/layer.h"
#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/hybrid.h"
#include "backends/cpu/tiling.h"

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

/// A tile is some output rows and some channels.
class DepthwiseKernel : public Kernel {
 public:
  DepthwiseKernel(const Layer& layer, const KernelTable& table, WeightCache& cache, Split rows,
                  Split channels)
      : layer_(layer),
        table_(table),
        rows_(rows),
        channels_(channels),
        weights_(cache.get(*layer.weights->data, "depthwise " + layer.weights_key(),
                           [&] { return pack_weights(layer, table.lanes); })),
        bias_((layer.out_channels + table.lanes) * sizeof(float)),
        scale_(bias_.size()) {
    for (int64_t channel = 0; channel < layer.out_channels; ++channel) {
      bias_.as<float>()[channel] = static_cast<float>(layer.bias_at(channel));
      if (!layer.is_float()) scale_.as<float>()[channel] = layer.scale_at(channel);
    }
    const WindowAxis& columns = layer.window.columns;
    args_ = {.in_row_stride = layer.window.rows.dilation * columns.input * layer.in_channels,
             .in_width = columns.input,
             .kernel_width = columns.taps,
             .stride = columns.stride,
             .dilation = columns.dilation,
             .pad_before = columns.pad_before,
             .pixel_stride = layer.in_channels,
             .offset = static_cast<float>(affine_of(layer.output->type).zero_point),
             .out_width = columns.output,
             .decoding = decoding_of(layer.input->type),
             .clamp = clamp_of(layer.activation, layer.output->type)};
  }

  std::string name() const override { return kernel_name("depthwise", layer_.input->type, table_); }
  int64_t tiles() const override { return rows_.parts() * channels_.parts(); }

  void run(const Operands& operands, int64_t tile, std::byte* /*scratch*/) const override {
    const Range rows = rows_[tile % rows_.parts()], channels = channels_[tile / rows_.parts()];
    const WindowAxis& axis = layer_.window.rows;
    const int64_t size = element_size(layer_.input->dtype()), step = args_.pixel_stride;
    const auto depthwise = kernels_for(table_, layer_.input->type).depthwise;
    DepthwiseArgs args = args_;
    args.channels = channels.size();
    args.bias = bias_.as<float>().data() + channels.first;
    args.scale = scale_.as<float>().data() + channels.first;
    for (int64_t row = rows.first; row < rows.end; ++row) {
      const int64_t image = row / axis.output, y = row % axis.output, tap = axis.first_tap(y);
      args.kernel_rows = axis.end_tap(y) - tap;
      const int64_t in_row = args.kernel_rows > 0 ? image * axis.input + axis.position(y, tap) : 0;
      args.in = operands.inputs[0] + (in_row * args.in_width * step + channels.first) * size;
      args.weights = weights_->as<float>().data() + tap * args.kernel_width * step + channels.first;
      args.out = operands.outputs[0] + (row * args.out_width * step + channels.first) * size;
      depthwise(args);
    }
  }

 private:
  Layer layer_;
  const KernelTable& table_;
  Split rows_;
  Split channels_;
  std::shared_ptr<const Buffer> weights_;
  Buffer bias_;
  Buffer scale_;
  DepthwiseArgs args_;
};

/// Rounds each image as a hybrid layer does, and then computes in floats.
class HybridDepthwiseKernel : public Kernel {
 public:
  HybridDepthwiseKernel(const Layer& layer, const KernelTable& table,
                        const Preparation& preparation)
      : table_(table),
        images_(layer.images),
        inputs_(layer.input->type.elements() / images_),
        outputs_(layer.output->type.elements() / images_),
        scheme_(layer.row_scheme),
        floats_(in_floats(layer), table, preparation.weights,
                Split(layer.window.rows.output, outputs_ >= 16 << 10 ? preparation.threads : 1),
                Split(layer.out_channels, 1)) {}

  std::string name() const override { return "hybrid_" + floats_.name(); }
  int64_t tiles() const override { return images_ * floats_.tiles(); }
  size_t scratch_bytes() const override { return inputs_ * (sizeof(float) + 1); }

  void run(const Operands& operands, int64_t tile, std::byte* scratch) const override {
    const int64_t image = tile / floats_.tiles();
    const float* input = operands.input<float>() + image * inputs_;
    std::byte* bytes = scratch + inputs_ * sizeof(float);
    const ImageQuantizer quantize(input, inputs_, scheme_, table_);
    quantize(input, bytes, inputs_);
    table_.bytes.to_floats({bytes,
                            scratch,
                            inputs_,
                            {0, static_cast<float>(quantize.zero())},
                            quantize.scale(),
                            0,
                            kNoClamp});
    const std::byte* rounded = scratch;
    std::byte* output = operands.outputs[0] + image * outputs_ * sizeof(float);
    floats_.run({{&rounded, 1}, {&output, 1}}, tile % floats_.tiles(), nullptr);
  }

 private:
  static Layer in_floats(Layer layer) {
    layer.kind = Numbers::kFloats;
    return layer;
  }

  const KernelTable& table_;
  int64_t images_;
  int64_t inputs_;
  int64_t outputs_;
  RowScheme scheme_;
  DepthwiseKernel floats_;
};

Variants prepare(const Layer& layer, const KernelTable& table, const Preparation& preparation) {
  if (layer.kind == Numbers::kHybrid)
    return {std::make_shared<HybridDepthwiseKernel>(layer, table, preparation)};
  const int threads = preparation.threads;
  const int64_t rows = layer.images * layer.window.rows.output, channels = layer.out_channels;
  const Split by_rows =
      Split::among(threads, rows, layer.window.columns.output * channels * layer.taps() / 2);
  Variants variants = {std::make_shared<DepthwiseKernel>(layer, table, preparation.weights, by_rows,
                                                         Split(channels, 1))};
  // On small maps the layer before is split by channels, and has left each thread its share.
  const int64_t line = Buffer::kAlignment / element_size(layer.input->dtype());
  if (by_rows.parts() > 1 && channels >= 2 * threads * line) {
    const auto by_channels = std::make_shared<DepthwiseKernel>(
        layer, table, preparation.weights, Split(rows, 1), Split(channels, threads, line));
    const bool is_small = rows * layer.window.columns.output < channels / 4;
    variants.insert(is_small ? variants.begin() : variants.end(), by_channels);
  }
  return variants;
}

}  // namespace

std::optional<Claim> claim_depthwise(const Request& request) {
  const std::optional<Layer> layer = as_layer(request);
  if (!layer || !is_depthwise(*layer) ||
      (layer->kind == Numbers::kBytes && layer->taps() > kMaxByteTaps)) {
    return std::nullopt;
  }
  return Claim{layer->nodes,
               {layer->input},
               {},
               [layer = *layer, &table = request.table](const Preparation& preparation) {
                 return prepare(layer, table, preparation);
               }};
}

}  // namespace oned::cpu
