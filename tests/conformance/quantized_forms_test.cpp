// The forms that ONE's quantizer emits and LiteRT lacks. Their oracle is the float operator.

#include "core/runtime/session.h"
#include "tests/conformance/conformance.h"

namespace oned {
namespace {

using QuantizedForms = Conformance;
INSTANTIATE_TEST_SUITE_P(, QuantizedForms,
                         testing::Values(DType::kInt8, DType::kUInt8, DType::kInt16),
                         testing::PrintToStringParamName());

TEST_P(QuantizedForms, LieWithinAStepOfTheFloatOperator) {
  for (const char* call :
       {"ADD(a, b) {fused_activation_function: TANH}",
        "MUL(a, b) {fused_activation_function: TANH}", "DIV(a, b)", "ADD_N(a, b, a)",
        "MAXIMUM(a, b)", "CONV_2D(a, b) {fused_activation_function: TANH}",
        "CONCATENATION(a, b) {axis: 2, fused_activation_function: TANH}",
        "AVERAGE_POOL_2D(a) {filter_width: 2, fused_activation_function: TANH}",
        "LOCAL_RESPONSE_NORMALIZATION(a) {radius: 1, bias: 1, alpha: 0.5, beta: 0.75}",
        "SLICE(a, i32[4] {0, 1, 0, 1}, i32[4] {1, 2, 3, 2})", "TILE(a, i32[4] {1, 2, 1, 1})",
        "MIRROR_PAD(a, i32[4, 2] {0, 0, 1, 1, 2, 0, 0, 0})", "RESIZE_BILINEAR(a, i32[2] {8, 8})",
        "RESIZE_NEAREST_NEIGHBOR(a, i32[2] {5, 7})", "SPACE_TO_DEPTH(a) {block_size: 2}",
        "SELECT_V2(bool[3] {1, 0, 1}, a, b)"}) {
    SCOPED_TRACE(call);
    const std::string a = type({1, 4, 4, 3}, 2), b = type({1, 4, 4, 3}), y = result();
    const Model quantized =
        parse_model(concat("input a: ", a, " input b: ", b, "\ny: ", y, " = ", call, "\noutput y"));
    const Model in_floats = parse_model(concat("input qa: ", a, " input qb: ", b,
                                               "\na = DEQUANTIZE(qa) b = DEQUANTIZE(qb)\ny: ", y,
                                               " = QUANTIZE(", call, ")\noutput y"));
    const std::vector<Tensor> inputs = random_inputs(quantized.main());
    EXPECT_TRUE(tensors_match(run_on_reference(in_floats, inputs)[0],
                              run_on_reference(quantized, inputs)[0], {.steps = 1}));
  }
}

TEST_P(QuantizedForms, ADivisorThatRoundsToZeroSaturates) {
  const std::string_view name = short_name(GetParam());
  const Model model =
      parse_model(concat("input x: ", name, "[2] q(1, 0)\ny: ", name, " q(1, 3) = DIV(x, ", name,
                         "[2] q(1, 0) {0, 0})\noutput y"));
  const Tensor x = parse_model(concat("output ", name, "[2] {5, 0}")).main().outputs()[0]->tensor();
  const auto largest = static_cast<double>(integer_range(GetParam()).max);
  EXPECT_EQ(numbers(run_on_reference(model, {x})[0]), (std::vector{largest, 3.0}));
  check(model, {x});
}

}  // namespace
}  // namespace oned
