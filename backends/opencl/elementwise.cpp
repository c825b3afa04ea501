#include <algorithm>

#include "backends/common/operands.h"
#include "backends/opencl/claims.h"
#include "backends/opencl/walks.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/conversion.h"
#include "core/ops/rope.h"
#include "core/ops/tabulation.h"

namespace oned::opencl {
namespace {

struct NamedFunction {
  std::string_view name;
  Function function;
};
/// The other operators of claim_function() only convert or clamp.
constexpr NamedFunction kFunctions[] = {{"ABS", kAbs},
                                        {"ADD", kAdd},
                                        {"AddV2", kAdd},
                                        {"CEIL", kCeil},
                                        {"COS", kCos},
                                        {"DIV", kDiv},
                                        {"ELU", kElu},
                                        {"EQUAL", kEqual},
                                        {"Erf", kErf},
                                        {"EXP", kExp},
                                        {"FLOOR", kFloor},
                                        {"GREATER", kGreater},
                                        {"GREATER_EQUAL", kGreaterEqual},
                                        {"HARD_SWISH", kHardSwish},
                                        {"LESS", kLess},
                                        {"LESS_EQUAL", kLessEqual},
                                        {"LOG", kLog},
                                        {"LOGISTIC", kLogistic},
                                        {"MAXIMUM", kMaximum},
                                        {"MINIMUM", kMinimum},
                                        {"MUL", kMul},
                                        {"NEG", kNeg},
                                        {"NOT_EQUAL", kNotEqual},
                                        {"POW", kPow},
                                        {"PRELU", kPrelu},
                                        {"ROUND", kRound},
                                        {"RSQRT", kRsqrt},
                                        {"SELECT_V2", kSelect},
                                        {"SIN", kSin},
                                        {"SQRT", kSqrt},
                                        {"SQUARE", kSquare},
                                        {"SQUARED_DIFFERENCE", kSquaredDifference},
                                        {"SUB", kSub},
                                        {"TANH", kTanh}};

Activation own_activation(const Node& node) {
  if (const auto* op = node.as<Add>()) return op->activation;
  if (const auto* op = node.as<Sub>()) return op->activation;
  if (const auto* op = node.as<Mul>()) return op->activation;
  if (const auto* op = node.as<Div>()) return op->activation;
  return as_activation(node.op).value_or(Activation::kNone);
}

Formula formula_of(const Node& node) {
  if (const auto* gelu = node.as<Gelu>()) return {gelu->approximate ? kGeluByTanh : kGelu};
  if (const auto* leaky = node.as<LeakyRelu>()) return {kLeakyRelu, leaky->alpha};
  const NamedFunction* found = std::ranges::find(kFunctions, node.op.name(), &NamedFunction::name);
  return {found != std::end(kFunctions) ? found->function : kIdentity};
}

bool is_mappable(const Value* value) {
  return is_float_or_byte(value->type) || value->dtype() == DType::kFloat16 ||
         value->dtype() == DType::kBool;
}

/// The output, and then each input, broadcast to it.
std::vector<Access> operands_of(const Node& node) {
  const Dims dims = node.output()->shape().dims();
  std::vector<Access> operands = {Access::whole(Slot::output(), node.output()->type, dims)};
  for (int i = 0; i < std::ssize(node.inputs()); ++i)
    operands.push_back(Access::whole(Slot::input(i), node.input(i)->type, dims));
  return operands;
}

}  // namespace

std::optional<Claim> claim_function(const Request& request) {
  const Node& node = request.node;
  const TensorType& output = node.output()->type;
  const std::optional<Activation> clamp = request.clamp_with(own_activation(node));
  if (!clamp || !is_mappable(node.output()) || !std::ranges::all_of(node.inputs(), is_mappable))
    return std::nullopt;
  if (node.as<Cast>() && !is_float(output.dtype)) return std::nullopt;
  Formula formula = formula_of(node);
  formula.activation = *clamp;

  const Dims dims = output.shape.dims();
  const std::vector<Access> operands = operands_of(node);
  Claim claim{{&node}, {node.inputs().begin(), node.inputs().end()}};
  for (int i = 0; i < std::ssize(claim.inputs); ++i) {
    const TensorType& input = claim.inputs[i]->type;
    if (input.dtype == output.dtype && input.elements() == output.elements())
      claim.overwritable.push_back(i);
  }
  claim.prepare = request.preparing("map", [=, &device = request.device](int grain) {
    return std::vector{map_launch(device, formula, dims, operands, grain)};
  });
  return claim;
}

std::optional<Claim> claim_integers(const Request& request) {
  const Node& node = request.node;
  const std::vector<Access> operands = operands_of(node);
  const auto is_plain = [](const Access& operand) {
    const TensorType& type = *operand.type;
    return type.dtype == DType::kBool || (kIndexTypes.contains(type.dtype) && !type.is_quantized());
  };
  if (own_activation(node) != Activation::kNone || !std::ranges::all_of(operands, is_plain))
    return std::nullopt;
  const auto launches = [&node, operands](int grain) {
    IntegerArgs args{walk_of(node.output()->shape().dims(), operands, grain),
                     formula_of(node).function};
    std::vector<Slot> buffers(kWalkOperands);
    for (size_t i = 0; i < operands.size(); ++i) {
      args.sizes[i] = static_cast<int>(element_size(operands[i].type->dtype));
      buffers[i] = operands[i].slot;
    }
    return std::vector<Launch>{{"integers", "", bytes_of(args), buffers, args.walk.items}};
  };
  return Claim{{&node},
               {node.inputs().begin(), node.inputs().end()},
               {},
               request.preparing("integers", launches)};
}

std::optional<Claim> claim_lookup(const Request& request) {
  const Node& node = request.node;
  const TensorType &input = node.input(0)->type, &output = node.output()->type;
  if (!is_quantized_byte(input) || !is_quantized_byte(output)) return std::nullopt;
  const auto recipes = [&, &device = request.device] {
    const Slot table = Slot::constant(device.table(tabulate(node)));
    return at_work_sizes(device, kernel_name(device, "lookup", output), [&](int grain) {
      const Access all[] = {{.strides = {1}}};
      const CopyArgs args{walk_of({output.elements()}, all, grain), 1};
      return std::vector<Launch>{
          {"lookup", "", bytes_of(args), {Slot::output(), Slot::input(), table}, args.walk.items}};
    });
  };
  return Claim{{&node}, {node.input(0)}, {0}, request.preparing(recipes)};
}

/// x * cosines, and then for each half of the pairs, the other half times the sines.
std::optional<Claim> claim_rope(const Request& request) {
  const Node& node = request.node;
  const TensorType& x = node.input(0)->type;
  const Dims dims = x.shape.dims();
  const auto is_floats = [](const Value* input) { return input->dtype() == DType::kFloat32; };
  if (!std::ranges::all_of(node.inputs(), is_floats)) return std::nullopt;
  const bool pairs_neighbours = node.as<Rope>()->mode == RopeMode::kGptJ;
  const int last = dims.size() - 1;

  const auto launches = [=, &node, &device = request.device](int grain) {
    const auto input = [&](int i) {
      return Access::whole(Slot::input(i), node.input(i)->type, dims);
    };
    const auto half = [&](Access access, int which) {
      access.start = which * access.strides[last] * (pairs_neighbours ? 1 : dims[last] / 2);
      access.strides[last] *= pairs_neighbours ? 2 : 1;
      return access;
    };
    const Access output = Access::whole(Slot::output(), node.output()->type, dims);
    std::vector all = {
        map_launch(device, {kMul}, dims, std::vector{output, input(0), input(2)}, grain)};
    Dims halved = dims;
    halved[last] /= 2;
    for (const int which : {0, 1}) {
      const Access operands[] = {half(output, which), half(output, which),
                                 half(input(0), 1 - which), half(input(1), which)};
      all.push_back(
          map_launch(device, {kAddProduct, which == 0 ? -1.F : 1.F}, halved, operands, grain));
    }
    return all;
  };
  return Claim{{&node},
               {node.inputs().begin(), node.inputs().end()},
               {},
               request.preparing("rope", launches)};
}

}  // namespace oned::opencl
