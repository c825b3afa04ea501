
#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"
#include "core/ops/activation.h"

namespace oned::cpu {
namespace {

/// Runs a kernel that copies, and then converts the copies where they lie.
class RescalingKernel : public Kernel {
 public:
  RescalingKernel(std::shared_ptr<const Kernel> copier, const TensorType& from, const Node& node,
                  const KernelTable& table)
      : copier_(std::move(copier)) {
    for (const Value* output : node.outputs()) {
      const bool rescales = needs_rescaling(from, output->type);
      outputs_.emplace_back(Converter(table, from, output->type),
                            rescales ? output->type.elements() : 0);
    }
  }

  std::string name() const override { return "rescaling_" + copier_->name(); }
  size_t scratch_bytes() const override { return copier_->scratch_bytes(); }
  void run(const Operands& io, int64_t /*tile*/, std::byte* scratch) const override {
    for (int64_t tile = 0; tile < copier_->tiles(); ++tile) copier_->run(io, tile, scratch);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const auto& [convert, count] = outputs_[i];
      convert(io.outputs[i], io.outputs[i], count);
    }
  }

 private:
  std::shared_ptr<const Kernel> copier_;
  std::vector<std::pair<Converter, int64_t>> outputs_;
};

}  // namespace

std::optional<Claim> with_rescaling(Claim copying, const KernelTable& table) {
  const Node& node = *copying.nodes.back();
  const TensorType& from = copying.inputs[0]->type;
  const auto rescales = [&](const Value* output) { return needs_rescaling(from, output->type); };
  if (std::ranges::none_of(node.outputs(), rescales)) return copying;
  const auto converts = [](const Value* value) { return is_float_or_quantized(value->type); };
  if (!converts(copying.inputs[0]) || !std::ranges::all_of(node.outputs(), converts))
    return std::nullopt;
  copying.prepare = [prepare = copying.prepare, &from, &node,
                     &table](const Preparation& preparation) {
    return Variants{std::make_shared<RescalingKernel>(prepare(preparation)[0], from, node, table)};
  };
  return copying;
}

/// QUANTIZE, DEQUANTIZE and the activations that clamp all move numbers to another scale and range.
std::optional<Claim> claim_conversion(const Request& request) {
  const Node& node = request.node;
  const std::optional<Activation> activation = as_activation(node.op);
  const TensorType &from = node.input(0)->type, &to = node.output()->type;
  if (!is_float_or_quantized(from) || !is_float_or_quantized(to)) return std::nullopt;
  const auto body = [convert =
                         Converter(request.table, from, to, activation.value_or(Activation::kNone)),
                     in_size = element_size(from.dtype),
                     out_size = element_size(to.dtype)](const Operands& io, Range range) {
    convert(io.inputs[0] + range.first * in_size, io.outputs[0] + range.first * out_size,
            range.size());
  };
  return Claim{{&node},
               {node.input(0)},
               {0},
               over_ranges(kernel_name("convert", from, request.table),
                           {.count = to.elements(), .unit = Buffer::kAlignment}, body)};
}

std::optional<Claim> claim_widening(const Request& request) {
  const Node& node = request.node;
  const TensorType &from = node.input(0)->type, &to = node.output()->type;
  if (from.dtype != DType::kFloat16 || to.dtype != DType::kFloat32) return std::nullopt;
  const auto body = [](const Operands& io, Range range) {
    const auto* halves = io.input<uint16_t>(0);
    std::transform(halves + range.first, halves + range.end,
                   reinterpret_cast<float*>(io.outputs[0]) + range.first, half_to_float);
  };
  return Claim{{&node},
               {node.input(0)},
               {},
               over_ranges(kernel_name("widen", from, request.table),
                           {.count = to.elements(), .unit = Buffer::kAlignment}, body)};
}

}  // namespace oned::cpu
