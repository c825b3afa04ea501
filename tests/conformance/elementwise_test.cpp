#include <limits>
#include <map>
#include <numeric>

#include "tests/conformance/conformance.h"

namespace oned {
namespace {

ONED_CONFORMANCE_SUITE(Elementwise);

TEST_P(Elementwise, ArithmeticWithAnyBroadcast) {
  for (int round = 0; round < 150; ++round) {
    Dims a = some_dims(0, 5), b = a;
    for (int axis = 0; axis < a.size(); ++axis) {
      if (between(0, 2) == 0) (between(0, 1) == 0 ? a : b)[axis] = 1;
    }
    b = b.from(static_cast<int>(between(0, 1) * between(0, b.size())));
    if (between(0, 1) == 0) std::swap(a, b);
    check(concat("input a: ", type(a), "\ninput b: ", type(b, 2), "\ny: ", result(2), " = ",
                 one_of({"ADD", "SUB", "MUL"}), "(a, b) {", activation(), "}\noutput y"));
    check(concat("input a: ", type(a), "\ninput b: ", type(b, 2), "\ny: ", result(2), " = ",
                 one_of({"MAXIMUM", "MINIMUM", "PRELU", "SQUARED_DIFFERENCE", "DIV"}),
                 "(a, b)\noutput y"));
  }
}

TEST_P(Elementwise, ArithmeticWhoseRowsAreCutBetweenThreads) {
  for (const Dims& b : {Dims{3, 171, 101}, {101}, {3, 1, 101}, {171, 1}, {}}) {
    check(concat("input a: ", type({3, 171, 101}), "\ny: ", result(), " = SUB(random ", type(b),
                 ", a)\noutput y"));
  }
}

TEST_P(Elementwise, Activations) {
  for (const char* name : {"RELU", "RELU6", "RELU_N1_TO_1"}) {
    for (const int64_t size : {1, 15, 64, 40001}) {
      check(concat("input x: ", type({size}, 8), "\ny: ", result(8), " = ", name, "(x)\noutput y"));
    }
  }
}

TEST_P(Elementwise, Functions) {
  for (const char* call : {"ABS(x)", "ELU(x)", "EXP(x)", "GELU(x)", "GELU(x) {approximate: 1}",
                           "HARD_SWISH(x)", "LEAKY_RELU(x) {alpha: 0.3}", "LOGISTIC(x)", "RSQRT(x)",
                           "SQRT(x)", "TANH(x)", "NEG(x)", "SQUARE(x)"}) {
    for (const int64_t size : {3, 999}) {
      const Tensor x = is_float() ? random_tensor({GetParam(), {size}}, random_, -9, 9)
                                  : random_tensor({GetParam(), {size}}, random_);
      check(concat("input x: ", type({size}, 6), "\ny: ", result(4), " = ", call, "\noutput y"),
            {x});
    }
  }
}

TEST_P(Elementwise, FunctionsThatOnlyQuantizedTypesHaveTuned) {
  if (is_float()) return;
  const std::string exponent = concat(short_name(GetParam()), "[1, 1] q(1, 0) {3}");
  for (const std::string& call :
       {concat("LOG(x)"), concat("SIN(x)"), concat("FLOOR(x)"), "POW(x, " + exponent + ")"}) {
    check(concat("input x: ", type({500}, 2), "\ny: ", result(4), " = ", call, "\noutput y"));
  }
}

TEST_P(Elementwise, PreluWithAScaleForEachSlope) {
  for (const int64_t depth : {2, 16, 35}) {
    check(concat("input x: ", type({2, 5, depth}), "\ny: ", result(), " = PRELU(x, ",
                 factors(depth), ")\noutput y"));
  }
}

TEST_P(Elementwise, Conversions) {
  for (const DType to : {DType::kFloat32, DType::kInt8, DType::kUInt8, DType::kInt16}) {
    if (is_float() && to == DType::kFloat32) continue;
    for (const int64_t size : {1, 7, 16, 35, 40001}) {
      check(concat("input x: ", type({size}), "\ny: ", type(to, nullptr, 0.8), " = ",
                   to == DType::kFloat32 ? "DEQUANTIZE" : "QUANTIZE", "(x)\noutput y"));
    }
  }
}

using Halves = Conformance;

TEST_F(Halves, EachWidensToItsFloat) {
  std::vector<uint16_t> all(1 << 16);
  std::iota(all.begin(), all.end(), 0);
  Tensor halves = Tensor::of({1 << 16}, all);
  halves.type.dtype = DType::kFloat16;
  check("input x: f16[65536] y: f32 = CAST(x) output y", {halves});
}

TEST_P(Elementwise, Softmax) {
  // TFLite's scale, and ONE's.
  const std::map<DType, std::vector<const char*>> outputs = {
      {DType::kFloat32, {"f32"}},
      {DType::kInt8, {"i8 q(0.00390625, -128)"}},
      {DType::kUInt8, {"u8 q(0.00390625, 0)", "u8 q(0.003921569, 0)"}},
      {DType::kInt16, {"i16 q(0.000030517578125, 0)", "i16 q(0.00003051851, 0)"}}};
  for (const char* output : outputs.at(GetParam())) {
    for (const Dims& dims : {Dims{1}, {3, 2}, {2, 2, 10}, {1, 1001}, {300, 33}}) {
      for (const double beta : {0.5, 1.0, 200.0}) {
        check(concat("input x: ", type(dims, 6), "\ny: ", output, " = SOFTMAX(x) {beta: ", beta,
                     "}\noutput y"));
      }
    }
  }
}

using WideElementwise = Conformance;

TEST_F(WideElementwise, ScalesNearPowersOfTwoAreTakenAsSuchUnlessTheOperatorSaysNot) {
  for (const char* call : {"ADD(a, b)", "SUB(a, b)", "ADD(a, b) {pot_scale_int16: 0}"}) {
    check(concat(
        "input a: i16[99] q(1.0005, 0) input b: i16[99] q(0.25, 0)\ny: i16 q(0.9995, 0) = ", call,
        "\noutput y"));
  }
}

using SpecialFloats = Conformance;

TEST_F(SpecialFloats, AreTreatedAsByTheReference) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::vector<float> values = {
      std::numeric_limits<float>::quiet_NaN(), 1, kInfinity, 2, -kInfinity, 3, 3e38, -3e38};
  for (const char* operation :
       {"y = RELU6(x)", "y = ADD(x, x)", "y: i8 q(0.5, 3) = QUANTIZE(x)",
        "y: i16 q(0.5, 0) = QUANTIZE(x)", "y = SOFTMAX(x)",
        "y = CONV_2D(x, f32[1, 1, 1, 2] {1, 0.5}) {fused_activation_function: RELU}",
        "y = MAX_POOL_2D(x) {filter_width: 2}", "y = TANH(x)", "y = LOGISTIC(x)", "y = EXP(x)",
        "y = MAXIMUM(x, f32[] {2})", "y = MINIMUM(f32[] {2}, x)",
        "y = REDUCE_MAX(x, i32[1] {3})"}) {
    check(concat("input x: f32[1, 1, 4, 2]\n", operation, "\noutput y"),
          {Tensor::of({1, 1, 4, 2}, values)});
  }
}

}  // namespace
}  // namespace oned
