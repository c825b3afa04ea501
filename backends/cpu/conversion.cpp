
#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"
#include "core/ops/activation.h"

namespace oned::cpu {

/// QUANTIZE, DEQUANTIZE and the activations that clamp all move numbers to another scale and range.
std::optional<Claim> claim_conversion(const Request& request) {
  const Node& node = request.node;
  const std::optional<Activation> activation = as_activation(node.op);
  const TensorType &from = node.input(0)->type, &to = node.output()->type;
  if (!is_float_or_byte(from) || !is_float_or_byte(to)) return std::nullopt;
  const auto body = [fixed = conversion(from, to, activation.value_or(Activation::kNone)),
                     convert = converter(request.table, from, to),
                     in_size = element_size(from.dtype),
                     out_size = element_size(to.dtype)](const Operands& io, Range range) {
    ConvertArgs args = fixed;
    args.in = io.inputs[0] + range.first * in_size;
    args.out = io.outputs[0] + range.first * out_size;
    args.count = range.size();
    convert(args);
  };
  return Claim{{&node},
               {node.input(0)},
               {0},
               over_ranges(kernel_name("convert", from, request.table),
                           {.count = to.elements(), .unit = Buffer::kAlignment}, body)};
}

}  // namespace oned::cpu
