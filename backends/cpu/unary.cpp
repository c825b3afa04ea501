#include "core/ops/unary.h"

#include "backends/cpu/elements.h"
#include "backends/cpu/epilogue.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/elements.h"
#include "core/ops/tabulation.h"

namespace oned::cpu {
namespace {

std::optional<UnaryArgs> function_of(const Node& node) {
  if (const auto* gelu = node.as<Gelu>())
    return UnaryArgs{gelu->approximate ? UnaryOp::kGeluByTanh : UnaryOp::kGelu};
  if (const auto* leaky = node.as<LeakyRelu>())
    return UnaryArgs{.op = UnaryOp::kLeakyRelu, .slope = leaky->alpha};
  constexpr std::pair<const OpDef*, UnaryOp> kPlain[] = {
      {&Abs::def, UnaryOp::kAbs},           {&Elu::def, UnaryOp::kElu},
      {&Exp::def, UnaryOp::kExp},           {&HardSwish::def, UnaryOp::kHardSwish},
      {&Logistic::def, UnaryOp::kLogistic}, {&Neg::def, UnaryOp::kNeg},
      {&Rsqrt::def, UnaryOp::kRsqrt},       {&Sqrt::def, UnaryOp::kSqrt},
      {&Square::def, UnaryOp::kSquare},     {&Tanh::def, UnaryOp::kTanh}};
  const auto* found =
      std::ranges::find_if(kPlain, [&](auto entry) { return entry.first == &node.op.def(); });
  return found != std::end(kPlain) ? std::optional(UnaryArgs{found->second}) : std::nullopt;
}

/// The LOGISTIC of x * logistic(x), or null.
const Node* swish_logistic(const Request& request) {
  const Node& node = request.node;
  if (!node.as<Mul>() || node.as<Mul>()->activation != Activation::kNone) return nullptr;
  for (const int side : {0, 1}) {
    const Node* logistic = request.fusable_producer(*node.input(side));
    if (logistic && logistic->as<Logistic>() && logistic->input(0) == node.input(1 - side))
      return logistic;
  }
  return nullptr;
}

/// Names all that the function's table depends on.
std::string table_key(const Node& node) {
  const auto* gelu = node.as<Gelu>();
  const auto* leaky = node.as<LeakyRelu>();
  const Affine from = affine_of(node.input(0)->type), to = affine_of(node.output()->type);
  return concat(std::hexfloat, node.op.name(), node.output()->dtype(), from.scale, ' ',
                from.zero_point, ' ', to.scale, ' ', to.zero_point, ' ', gelu && gelu->approximate,
                leaky ? leaky->alpha : 0, node.input(1) ? real_at(node.input(1)->view(), 0) : 0);
}

template <class Bits>
auto looking_up(std::shared_ptr<const Buffer> table) {
  return [table = std::move(table)](const Operands& io, Range range) {
    std::transform(io.input<Bits>() + range.first, io.input<Bits>() + range.end,
                   io.output<Bits>() + range.first,
                   [results = table->as<Bits>().data()](Bits x) { return results[x]; });
  };
}

}  // namespace

std::optional<ElementStep> unary_step(const Request& request) {
  const Node* logistic = swish_logistic(request);
  const std::optional<UnaryArgs> function =
      logistic ? UnaryArgs{UnaryOp::kSwish} : function_of(request.node);
  if (!function || request.trailing != Activation::kNone ||
      request.node.output()->dtype() != DType::kFloat32) {
    return std::nullopt;
  }
  const auto apply = [function = *function, unary = request.table.unary](const Patch& patch,
                                                                         const std::byte*) {
    auto* first = reinterpret_cast<float*>(patch.first);
    const int64_t rows = patch.pixels.size(), columns = patch.channels.size();
    const bool is_one_run = patch.stride == columns;
    unary({function.op, first, first, is_one_run ? rows * columns : columns, function.slope,
           is_one_run ? 1 : rows, patch.stride});
  };
  if (logistic) return ElementStep{{logistic, &request.node}, logistic->input(0), nullptr, apply};
  return ElementStep{{&request.node}, request.node.input(0), nullptr, apply};
}

std::optional<Claim> claim_table(const Request& request) {
  const Node& node = request.node;
  const TensorType& input = node.input(0)->type;
  const Value* exponent = node.input(1);
  if (!is_float_or_quantized(input) || !is_float_or_quantized(node.output()->type) ||
      (exponent && (!exponent->is_constant() || exponent->type.elements() != 1))) {
    return std::nullopt;
  }
  const auto prepare = [&node, name = kernel_name("table", input, request.table)](
                           const Preparation& preparation) {
    const auto table = preparation.weights.get({}, table_key(node), [&] {
      const Bytes results = tabulate_elements(node);
      Buffer copy(results.size());
      std::ranges::copy(results.span(), copy.data());
      return copy;
    });
    const Work work{.count = node.output()->type.elements(), .cost = 2, .unit = Buffer::kAlignment};
    return node.output()->dtype() == DType::kInt16
               ? over_ranges(name, work, looking_up<uint16_t>(table))(preparation)
               : over_ranges(name, work, looking_up<uint8_t>(table))(preparation);
  };
  return Claim{{&node}, {node.input(0)}, {0}, prepare};
}

std::optional<Claim> claim_unary(const Request& request) {
  const Node& node = request.node;
  const TensorType& input = node.input(0)->type;
  const Work work{.count = input.elements(), .cost = 2, .unit = Buffer::kAlignment};
  const auto body = [function = *function_of(node), unary = request.table.unary](const Operands& io,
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
