// Operators whose every output element follows from the inputs' elements at its position.

#include "core/codegen/expressions.h"
#include "core/codegen/lowerings.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/conversion.h"
#include "core/ops/elements.h"
#include "core/ops/strided_offset.h"
#include "core/ops/tabulation.h"

namespace oned::codegen {
namespace {

using Offsets = StepWriter::Offsets;

/// In floats. `$0` and `$1` stand for the operands.
struct Formula {
  std::string_view operator_name;
  std::string_view text;
};

constexpr Formula kFormulas[] = {
    {"ABS", "fabsf($0)"},
    {"ADD", "$0 + $1"},
    {"AddV2", "$0 + $1"},
    {"CEIL", "ceilf($0)"},
    {"COS", "cosf($0)"},
    {"DEQUANTIZE", "$0"},
    {"DIV", "$0 / $1"},
    {"ELU", "nn_elu($0)"},
    {"EXP", "expf($0)"},
    {"Erf", "erff($0)"},
    {"FLOOR", "floorf($0)"},
    {"HARD_SWISH", "nn_hard_swish($0)"},
    {"LOG", "logf($0)"},
    {"LOGISTIC", "nn_logistic($0)"},
    {"MAXIMUM", "nn_larger($0, $1)"},
    {"MINIMUM", "nn_smaller($0, $1)"},
    {"MUL", "$0 * $1"},
    {"NEG", "-$0"},
    {"POW", "powf($0, $1)"},
    {"PRELU", "nn_leak($0, $1)"},
    {"QUANTIZE", "$0"},
    {"RELU", "nn_clamp($0, 0, INFINITY)"},
    {"RELU6", "nn_clamp($0, 0, 6)"},
    {"RELU_0_TO_1", "nn_clamp($0, 0, 1)"},
    {"RELU_N1_TO_1", "nn_clamp($0, -1, 1)"},
    {"ROUND", "nearbyintf($0)"},
    {"RSQRT", "1 / sqrtf($0)"},
    {"SIGN", "nn_sign($0)"},
    {"SIN", "sinf($0)"},
    {"SQRT", "sqrtf($0)"},
    {"SQUARE", "nn_square($0)"},
    {"SQUARED_DIFFERENCE", "nn_square($0 - $1)"},
    {"SUB", "$0 - $1"},
    {"TANH", "tanhf($0)"},
};

Activation activation_of(const Node& node) {
  const std::array<const Arithmetic*, 4> kinds = {node.as<Add>(), node.as<Sub>(), node.as<Mul>(),
                                                  node.as<Div>()};
  for (const Arithmetic* op : kinds) {
    if (op != nullptr) return op->activation;
  }
  return Activation::kNone;
}

std::string real_result(const Node& node, const std::vector<std::string>& operands) {
  if (node.as<AddN>()) return join(operands, " + ");
  if (const auto* op = node.as<LeakyRelu>()) {
    return call("nn_leak", {operands[0], literal(op->alpha)});
  }
  if (const auto* op = node.as<Gelu>()) {
    return call(op->approximate ? "nn_approximate_gelu" : "nn_gelu", operands);
  }
  const auto* formula = std::ranges::find(kFormulas, node.op.name(), &Formula::operator_name);
  assert(formula != std::end(kFormulas));
  std::string text(formula->text);
  for (size_t at = text.find('$'); at != std::string::npos; at = text.find('$')) {
    text.replace(at, 2, operands.at(text[at + 1] - '0'));
  }
  return activated(activation_of(node), text);
}

/// `body` is given the offset in each input, then that in the output.
void for_each_element(StepWriter& w, const std::function<void(const Offsets&)>& body) {
  const Dims dims = w.output_type().shape.dims();
  std::vector<StridedBox> boxes;
  for (const Value* input : w.node().inputs()) {
    boxes.push_back({dims, broadcast_strides(input->shape().dims(), dims.size())});
  }
  boxes.push_back(whole(dims));
  w.walk(boxes, body);
}

/// Quantized operands are dequantized, and the result quantized.
void write_in_reals(StepWriter& w) {
  std::vector<std::string> pointers, grids;
  for (int i = 0; i < std::ssize(w.node().inputs()); ++i) {
    const TensorType& type = w.input_type(i);
    const bool is_decoded = type.quantization.is_per_channel() && w.node().input(i)->is_constant();
    pointers.push_back(is_decoded ? w.table(reals_of(w.constant(i))) : w.input(i, kFloatOrBytes));
    grids.push_back(is_decoded || type.dtype == DType::kFloat32 ? "" : w.grid(type));
  }
  const std::string y = w.output(0, kFloatOrBytes);
  const std::string to = w.output_type().dtype == DType::kFloat32 ? "" : w.grid(w.output_type());
  for_each_element(w, [&](const Offsets& at) {
    std::vector<std::string> operands(pointers.size());
    for (size_t i = 0; i < pointers.size(); ++i) {
      operands[i] = grids[i].empty() ? element(pointers[i], at[i])
                                     : call("nn_real", {grids[i], pointers[i], at[i]});
    }
    const std::string result = real_result(w.node(), operands);
    if (to.empty()) return w.assign(element(y, at.back()), result);
    w.call("nn_set_real", {to, y, at.back(), result});
  });
}

/// The output of a quantized ADD, SUB or MUL less its zero point, from operands less theirs.
std::string integer_result(const StepWriter& w, const std::string& left, const std::string& right) {
  const float a = w.input_type(0).quantization.affine().scale;
  const float b = w.input_type(1).quantization.affine().scale;
  const float output = w.output_type().quantization.affine().scale;
  if (w.node().as<Mul>()) return multiplied(concat(left, " * ", right), Multiplier(a * b / output));
  constexpr int kHeadroom = 1 << 20;
  const double common = 2.0 * std::max(a, b);
  const auto term = [&](const std::string& operand, double scale) {
    return "(int32_t)" + multiplied(concat(operand, " * ", kHeadroom), Multiplier(scale / common));
  };
  return multiplied(concat(term(left, a), w.node().as<Sub>() ? " - " : " + ", term(right, b)),
                    Multiplier(common / (double{kHeadroom} * output)));
}

void write_in_integers(StepWriter& w) {
  const std::string a = w.input(0), b = w.input(1), y = w.output();
  for_each_element(w, [&](const Offsets& at) {
    const std::string steps = integer_result(w, centred(element(a, at[0]), w.input_type(0)),
                                             centred(element(b, at[1]), w.input_type(1)));
    w.assign(element(y, at[2]), uncentred(steps, w.output_type(), activation_of(w.node())));
  });
}

/// Whether it maps the bytes of input 0 to bytes, all in the same way.
bool is_table(const Node& node) {
  const auto is_one_number = [](const Value* operand) {
    return operand->is_constant() && operand->type.elements() == 1;
  };
  return kByteTypes.contains(node.input(0)->dtype()) &&
         kByteTypes.contains(node.output()->dtype()) &&
         std::ranges::all_of(node.inputs().subspan(1), is_one_number);
}

void write_each(StepWriter& w, const std::function<std::string(const std::string&)>& result) {
  const std::string x = w.input(), y = w.output();
  w.loop(w.output_type().elements(),
         [&](const std::string& i) { w.assign(element(y, i), result(element(x, i))); });
}

}  // namespace

bool has_elementwise_lowering(const Node& node) {
  if (node.op.def().kind != OpKind::kElementwise) return false;
  return node.as<AddN>() || node.as<LeakyRelu>() || node.as<Gelu>() || node.as<Cast>() ||
         std::ranges::count(kFormulas, node.op.name(), &Formula::operator_name) > 0;
}

void write_elementwise(StepWriter& w) {
  const Node& node = w.node();
  const TensorType &input = w.input_type(), &output = w.output_type();
  if (node.as<Cast>()) {
    require(!is_float(input.dtype) || is_float(output.dtype), "a float cannot become an integer");
    return write_each(
        w, [&](const std::string& x) { return concat('(', c_type(output.dtype), ')', x); });
  }
  if (is_table(node) && node.as<Quantize>() && w.rounds_once()) {
    return write_each(w, [&](const std::string& x) { return moved(w, x, input, output); });
  }
  if (is_table(node)) {
    const std::string table = w.table({{output.dtype, {256}}, tabulate_elements(node)});
    return write_each(w, [&](const std::string& x) { return element(table, "(uint8_t)" + x); });
  }
  const bool is_fixed_point =
      node.as<Add>() || node.as<AddV2>() || node.as<Sub>() || node.as<Mul>();
  if (is_fixed_point && kByteTypes.contains(output.dtype) && !is_plain_integer(output) &&
      is_clamp(activation_of(node))) {
    return write_in_integers(w);
  }
  write_in_reals(w);
}

}  // namespace oned::codegen
