#include "core/ops/unary.h"

#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"
#include "core/ops/activation.h"

namespace oned::cpu {
namespace {

UnaryArgs function_of(const Node& node) {
  if (const auto* gelu = node.as<Gelu>())
    return {gelu->approximate ? UnaryOp::kGeluByTanh : UnaryOp::kGelu};
  if (const auto* leaky = node.as<LeakyRelu>())
    return {.op = UnaryOp::kLeakyRelu, .slope = leaky->alpha};
  constexpr std::pair<const OpDef*, UnaryOp> kPlain[] = {
      {&Abs::def, UnaryOp::kAbs},           {&Elu::def, UnaryOp::kElu},
      {&Exp::def, UnaryOp::kExp},           {&HardSwish::def, UnaryOp::kHardSwish},
      {&Logistic::def, UnaryOp::kLogistic}, {&Neg::def, UnaryOp::kNeg},
      {&Rsqrt::def, UnaryOp::kRsqrt},       {&Sqrt::def, UnaryOp::kSqrt},
      {&Square::def, UnaryOp::kSquare},     {&Tanh::def, UnaryOp::kTanh}};
  const auto* found =
      std::ranges::find_if(kPlain, [&](auto entry) { return entry.first == &node.op.def(); });
  assert(found != std::end(kPlain));
  return {found->second};
}

}  // namespace

std::optional<Claim> claim_unary(const Request& request) {
  const Node& node = request.node;
  const TensorType& input = node.input(0)->type;
  if (!is_float_or_byte(input) || !is_float_or_byte(node.output()->type)) return std::nullopt;
  const Work work{.count = input.elements(), .cost = 2, .unit = Buffer::kAlignment};
  if (is_quantized_byte(input)) {
    const auto body = [table = tabulate(node)](const Operands& io, Range range) {
      std::transform(io.input<uint8_t>() + range.first, io.input<uint8_t>() + range.end,
                     io.output<uint8_t>() + range.first, [&](uint8_t x) { return table[x]; });
    };
    return Claim{{&node},
                 {node.input(0)},
                 {0},
                 over_ranges(kernel_name("table", input, request.table), work, body)};
  }
  const auto body = [function = function_of(node), unary = request.table.unary](const Operands& io,
                                                                                Range range) {
    unary({function.op, io.input<float>() + range.first, io.output<float>() + range.first,
           range.size(), function.slope});
  };
  return Claim{{&node},
               {node.input(0)},
               {0},
               over_ranges(kernel_name("unary", input, request.table), work, body)};
}

}  // namespace oned::cpu
