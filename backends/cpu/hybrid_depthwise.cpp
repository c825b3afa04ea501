#include "backends/cpu/depthwise_rows.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/fused_layer.h"
#include "backends/cpu/hybrid.h"

namespace oned::cpu {
namespace {

/// Rounds each image as a hybrid layer does, and then computes in floats.
class HybridDepthwiseKernel : public Kernel {
 public:
  HybridDepthwiseKernel(const Layer& layer, const KernelTable& table,
                        const Preparation& preparation)
      : layer_(layer),
        table_(table),
        inputs_(layer.input->type.elements() / layer.images),
        outputs_(layer.output->type.elements() / layer.images),
        bands_(layer.window.rows.output, outputs_ >= 16 << 10 ? preparation.threads : 1),
        floats_(in_floats(layer), table, preparation.weights) {}

  std::string name() const override {
    return kernel_name("hybrid_depthwise", layer_.input->type, table_);
  }
  int64_t tiles() const override { return layer_.images * bands_.parts(); }
  size_t scratch_bytes() const override { return inputs_ * (sizeof(float) + 1); }

  void run(const Operands& operands, int64_t tile, std::byte* scratch) const override {
    const int64_t image = tile / bands_.parts(), channels = layer_.in_channels;
    const float* input = operands.input<float>() + image * inputs_;
    std::byte* bytes = scratch + inputs_ * sizeof(float);
    const ImageQuantizer quantize(input, inputs_, layer_.row_scheme, table_);
    quantize(input, bytes, inputs_);
    table_.bytes.to_floats({bytes,
                            scratch,
                            inputs_,
                            {0, static_cast<float>(quantize.zero())},
                            quantize.scale(),
                            0,
                            kNoClamp});
    const auto& [rows, columns] = layer_.window;
    const Range some = bands_[tile % bands_.parts()];
    const int64_t first = image * outputs_ + some.first * columns.output * channels;
    floats_.run({reinterpret_cast<float*>(scratch), rows.input, columns.input * channels, channels},
                some, {0, channels}, operands.outputs[0] + first * sizeof(float), channels);
  }

 private:
  static Layer in_floats(Layer layer) {
    layer.kind = Numbers::kFloats;
    return layer;
  }

  Layer layer_;
  const KernelTable& table_;
  int64_t inputs_;
  int64_t outputs_;
  Split bands_;
  DepthwiseRows floats_;
};

}  // namespace

Variants hybrid_depthwise_kernels(const Layer& layer, const KernelTable& table,
                                  const Preparation& preparation) {
  return {std::make_shared<HybridDepthwiseKernel>(layer, table, preparation)};
}

}  // namespace oned::cpu
