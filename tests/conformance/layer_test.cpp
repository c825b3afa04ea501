#include "backends/builtin.h"
#include "core/runtime/session.h"
#include "tests/conformance/conformance.h"

namespace oned {
namespace {

ONED_CONFORMANCE_SUITE(Layers);

std::string window(Random& random, int64_t max_stride, int64_t max_dilation) {
  return concat("padding: ", random.integer(0, 2) > 0 ? "SAME" : "VALID",
                ", stride_h: ", random.integer(1, max_stride),
                ", stride_w: ", random.integer(1, max_stride),
                ", dilation_h_factor: ", random.integer(1, max_dilation),
                ", dilation_w_factor: ", random.integer(1, max_dilation));
}

TEST_P(Layers, Convolution) {
  for (int round = 0; round < 60; ++round) {
    const int64_t groups = one_of({1, 1, 1, 2, 3}), depth = one_of({1, 2, 3, 5, 8});
    const Dims weights = {groups * channels(), between(1, 3), between(1, 3), depth};
    const Dims input = {between(1, 2), between(5, 7), between(5, 9), groups * depth};
    check(concat("input x: ", type(input), "\ny: ", result(), " = CONV_2D(x, ",
                 weights_and_bias(weights, 0, weights.from(1).product()), ") {",
                 window(random_, 3, 2), ", ", activation(), "}\noutput y"));
  }
}

TEST_P(Layers, ConvolutionsLargeEnoughForThreadsAndSeveralBands) {
  for (const auto& [input, weights] : {std::pair<Dims, Dims>{{1, 40, 40, 8}, {24, 1, 1, 8}},
                                       {{2, 30, 21, 3}, {16, 3, 3, 3}},
                                       {{1, 3, 3, 64}, {330, 1, 1, 64}},
                                       {{1, 2, 3, 10}, {300, 3, 3, 10}}}) {
    check(concat("input x: ", type(input), "\ny: ", result(), " = CONV_2D(x, ",
                 weights_and_bias(weights, 0, weights.from(1).product()), ")\noutput y"));
  }
}

TEST_P(Layers, ConvolutionsOfLongSignals) {
  for (int round = 0; round < 12; ++round) {
    const int64_t groups = one_of({1, 1, 2}), depth = one_of({1, 3, 8, 40}),
                  length = between(400, 700);
    const bool is_upright = round % 4 == 0;
    const auto along = [&](int64_t first, int64_t size, int64_t last) {
      return is_upright ? Dims{first, size, 1, last} : Dims{first, 1, size, last};
    };
    const Dims weights = along(groups * one_of({3, 16}), between(2, 7), depth);
    const char axis = is_upright ? 'h' : 'w';
    check(concat("input x: ", type(along(between(1, 2), length, groups * depth)), "\ny: ", result(),
                 " = CONV_2D(x, ", weights_and_bias(weights, 0, weights.from(1).product()),
                 ") {padding: ", one_of({"SAME", "VALID"}), ", stride_", axis, ": ", between(1, 3),
                 ", dilation_", axis, "_factor: ", one_of({1, 1, 12}), "}\noutput y"));
    if (groups > 1) continue;

    const int64_t stride = between(1, 4);
    std::string operands = weights_and_bias(weights, 0, weights.from(1).product());
    operands.insert(std::min(operands.find(", random"), operands.size()), ", x");
    check(concat("input x: ", type(along(1, divide_up(length, stride), depth)), "\ny: ", result(),
                 " = TRANSPOSE_CONV(i32[4] {", join(along(1, length, weights[0])), "}, ", operands,
                 ") {padding: SAME, stride_", axis, ": ", stride, "}\noutput y"));
  }
}

TEST_P(Layers, FullyConnectedInEveryTileShape) {
  for (int64_t rows = 1; rows <= 17; ++rows) {
    for (const int64_t units : {3, 8, 13, 16, 24, 32, 41, 48, 64, 75}) {
      const int64_t depth = between(1, 9);
      check(concat("input x: ", type({rows, depth}), "\ny: ", result(), " = FULLY_CONNECTED(x, ",
                   weights_and_bias({units, depth}, 0, depth), ") {", activation(), "}\noutput y"));
    }
  }
}

TEST_P(Layers, Depthwise) {
  for (int round = 0; round < 80; ++round) {
    const int64_t multiplier = one_of({1, 1, 1, 1, 3}), depth = channels();
    const Dims weights = {1, between(1, 3), one_of({1, 2, 3, 3, 3, 5, 5}), depth * multiplier};
    const Dims input = {between(1, 2), between(5, 6), between(9, multiplier > 1 ? 9 : 36), depth};
    check(concat("input x: ", type(input), "\ny: ", result(), " = DEPTHWISE_CONV_2D(x, ",
                 weights_and_bias(weights, 3, weights[1] * weights[2]), ") {",
                 window(random_, 2, round % 4 == 0 ? 2 : 1), ", ", activation(), "}\noutput y"));
  }
}

TEST_P(Layers, DepthwiseOnTinyMapsOfManyChannels) {
  for (const int64_t size : {1, 2, 5}) {
    check(concat("input x: ", type({1, size, size, 1003}), "\ny: ", result(),
                 " = DEPTHWISE_CONV_2D(x, ", weights_and_bias({1, 5, 5, 1003}, 3, 25),
                 ")\noutput y"));
  }
}

TEST_P(Layers, TakeInAPadOfHeightAndWidth) {
  for (int round = 0; round < 40; ++round) {
    const bool is_dense = round % 2 == 0;
    const int64_t depth = one_of({3, 16, 20}), side = one_of({1, 3, 3});
    const char* name = is_dense ? "CONV_2D" : "DEPTHWISE_CONV_2D";
    const std::string scale = result();
    const std::string text =
        concat("input x: ", with_dims(scale, {2, between(3, 5), between(3, 9), depth}),
               "\npadded: ", scale, " = PAD(x, i32[4, 2] {0, 0, ", between(0, 4), ", ",
               between(0, 4), ", ", between(0, 9), ", ", between(0, 9), ", 0, 0})\ny: ", result(),
               " = ", name, "(padded, ",
               weights_and_bias({is_dense ? 5 : 1, side, side, depth}, is_dense ? 0 : 3,
                                side * side * (is_dense ? depth : 1)),
               ") {", window(random_, 2, 1), "}\noutput y");
    EXPECT_EQ(tasks_on_cpu(text), concat("PAD+", name));
    check(text);
  }
}

TEST_P(Layers, TransposedConvolution) {
  for (int round = 0; round < 60; ++round) {
    const bool pads = between(0, 1) == 1;
    const Dims weights = {one_of({1, 3, 16}), between(2, 5), between(2, 5), one_of({1, 3, 8})};
    const Dims strides = {between(1, 3), between(1, 3)};
    Dims input = {between(1, 2), 0, 0, weights[3]}, output = {input[0], 0, 0, weights[0]};
    for (const int axis : {1, 2}) {
      output[axis] = between(5, round < 3 ? 70 : 12);
      input[axis] = divide_up(output[axis] - (pads ? 0 : weights[axis] - 1), strides[axis - 1]);
    }
    std::string operands = weights_and_bias(weights, 0, weights.from(1).product());
    operands.insert(std::min(operands.find(", random"), operands.size()), ", x");
    check(concat("input x: ", type(input), "\ny: ", result(), " = TRANSPOSE_CONV(i32[4] {",
                 join(output), "}, ", operands, ") {padding: ", pads ? "SAME" : "VALID",
                 ", stride_h: ", strides[0], ", stride_w: ", strides[1], ", ", activation(),
                 "}\noutput y"));
  }
}

TEST_P(Layers, BatchMatmul) {
  for (int round = 0; round < 100; ++round) {
    const int64_t rows = between(1, 14), depth = one_of({1, 2, 7, 20}),
                  columns = round == 0 ? 3000 : channels();
    const bool adjoint_a = between(0, 1) == 1, adjoint_b = between(0, 1) == 1;
    const Dims a = {between(1, 2), one_of({1, 3}), adjoint_a ? depth : rows,
                    adjoint_a ? rows : depth};
    const Dims b = {one_of({1, 1, 3}), adjoint_b ? columns : depth, adjoint_b ? depth : columns};
    check(concat("input a: ", type(a), between(0, 1) == 1 ? "\ninput b: " : "\nb = random ",
                 type(b), "\ny: ", result(3), " = BATCH_MATMUL(a, b) {adjoint_lhs: ", adjoint_a,
                 ", adjoint_rhs: ", adjoint_b, "}\noutput y"));
  }
}

using FloatLayers = Conformance;

TEST_F(FloatLayers, WithWeightsThatAreInputs) {
  for (const int rows : {1, 3, 20}) {
    check(concat("input x: f32[", rows, ", 19] input w: f32[35, 19] input b: f32[35]\n",
                 "output FULLY_CONNECTED(x, w, b) {", activation(), "}"));
  }
}

TEST_F(FloatLayers, WithHybridAndOtherStoredWeights) {
  for (int round = 0; round < 120; ++round) {
    const auto stored = [&](const Dims& dims, int axis) {
      std::vector<double> scales(between(0, 1) == 1 ? dims[axis] : 1);
      const std::string type = one_of({"i8", "i8", "i8", "u8", "i16", "f16"});
      // Weights in the hundreds would cancel, and leave only rounding inside an activation's range.
      for (double& scale : scales) scale = random_.real(0.001, 0.01) / (type == "i16" ? 256 : 1);
      const std::string grid = concat(" q([", join(scales), "], [",
                                      join(std::vector(scales.size(), 0)), "], ", axis, ")");
      return concat("random ", type, dims, type == "f16" ? "" : grid, ", random f32[", dims[axis],
                    "]");
    };
    const int64_t depth = one_of({1, 3, 8, 20}), side = one_of({1, 3}),
                  size = round < 6 ? 40 : between(5, 7);
    const std::string calls[] = {
        concat("CONV_2D(x, ", stored({channels(), side, side, depth}, 0), ") {",
               window(random_, 2, 2)),
        concat("DEPTHWISE_CONV_2D(x, ", stored({1, 3, side, depth * between(1, 2)}, 3), ") {",
               window(random_, 2, 1)),
        concat("FULLY_CONNECTED(x, ", stored({channels(), depth}, 0),
               ") {asymmetric_quantize_inputs: ", between(0, 1))};
    check(concat("input x: f32", Dims{2, size, size, depth}, "\noutput ", calls[round % 3], ", ",
                 activation(), "}"));
  }
}

TEST_F(FloatLayers, HybridProductsOfManyRowsAndPanels) {
  for (const int rows : {1, 9, 150}) {
    const std::string x = concat("input x: f32[", rows, ", 21]\noutput ");
    check(x + "FULLY_CONNECTED(x, random i8[210, 21] q(0.01, 0), random f32[210])");
    check(x + "BATCH_MATMUL(x, random i8[21, 70] q(0.01, 0)) {asymmetric_quantize_inputs: 1}");
  }
}

TEST_F(FloatLayers, WithWeightsAndTablesThatAreDequantized) {
  for (const char* weights :
       {"i8[2, 7] q([0.1, 0.2], [0, 0], 0)", "i4[2, 7] q([0.1, 0.2], [0, 0], 0)", "f16[2, 7]"}) {
    check(concat("input x: f32[3, 7] output FULLY_CONNECTED(x, DEQUANTIZE(random ", weights, "))"));
  }
  check("input i: i32[3] output DEQUANTIZE(GATHER(random i8[101, 20] q(0.1, 0), i))");
}

TEST_F(FloatLayers, TakeInAnActivationAfterThem) {
  const std::string start = "input x: f32[3, 8]\ny = FULLY_CONNECTED(x, random f32[8, 8])";
  for (const auto& [rest, tasks] :
       {std::pair("output RELU(y)", "FULLY_CONNECTED+RELU"),
        {"output RELU6(ADD(x, y))", "FULLY_CONNECTED+ADD+RELU6"},
        {"output RELU(MUL(x, y))", "FULLY_CONNECTED+MUL+RELU"},
        {"output RELU(y) output y", "FULLY_CONNECTED RELU"},
        {"{fused_activation_function: RELU_N1_TO_1} output RELU(y)", "FULLY_CONNECTED RELU"}}) {
    EXPECT_EQ(tasks_on_cpu(concat(start, ' ', rest)), tasks);
    check(concat(start, ' ', rest));
  }
}

using IntegerLayers = Conformance;
INSTANTIATE_TEST_SUITE_P(, IntegerLayers, testing::Values(DType::kInt8, DType::kUInt8),
                         testing::PrintToStringParamName());

TEST_P(IntegerLayers, ExtremeProductsDoNotSaturate) {
  const auto [low, high] = integer_range(GetParam());
  const std::string_view name = short_name(GetParam());
  for (const int64_t weight_zero : {low + 128, high}) {
    const std::string text =
        concat("input x: ", name, "[1, 4000] q(1, ", low, ")\ny: ", name, " q(2e6, ", high,
               ") = FULLY_CONNECTED(x, random(", low, ", ", low, ") ", name, "[5, 4000] q(1, ",
               weight_zero, "), i32[5] {0, 1, -1, 2147483647, -2147483648})\noutput y");
    check(text, {random_tensor({GetParam(), {1, 4000}}, random_, high, high)});
  }
}

using WideLayers = Conformance;

TEST_F(WideLayers, SumsPassThirtyTwoBits) {
  const Tensor lowest = random_tensor({DType::kInt16, {3, 4001}}, random_, INT16_MIN, INT16_MIN);
  for (const char* weights :
       {"random(-128, -128) i8[5, 4001] q(1, 0)", "random(-32768, -32768) i16[5, 4001] q(0.004, 0)",
        "random(32767, 32767) i16[5, 4001] q(0.004, 0)"}) {
    check(concat("input x: i16[3, 4001] q(1, 0)\ny: i16 q(1e6, 0) = FULLY_CONNECTED(x, ", weights,
                 ")\noutput y"),
          {lowest});
  }
  check(
      "input x: i16[3, 4001] q(1, 0)\ny: i16 q(2e8, 0) = BATCH_MATMUL(x, x) {adjoint_rhs: "
      "1}\noutput y",
      {lowest});
  check(
      "input x: i16[1, 4, 4, 150] q(1, 0)\ny: i16 q(1e4, 0) = CONV_2D(x, random i8[9, 3, 3, 150] "
      "q(1, 0))\noutput y");
}

using Residuals = Conformance;

TEST_F(Residuals, JoinTheLayerBeforeThem) {
  for (const int depth : {5, 16, 40}) {
    const std::string x = concat("input x: f32[1, 9, 7, ", depth, "]\n");
    const std::string weights = concat("random f32[", depth, ", 3, 3, ", depth, "]");
    // The first must not overwrite x, which it still reads. The second may overwrite the RELU.
    const std::string same = concat(x, "output ADD(x, CONV_2D(x, ", weights, "))");
    const std::string other = concat(x, "output ADD(CONV_2D(x, ", weights,
                                     "), RELU(x)) {fused_activation_function: RELU6}");
    EXPECT_EQ(tasks_on_cpu(same), "CONV_2D+ADD");
    EXPECT_EQ(tasks_on_cpu(other), "RELU CONV_2D+ADD");
    check(same);
    check(other);
  }
}

TEST_F(Residuals, ComeAfterAnActivationMayBroadcastAndStayApartForASecondUse) {
  const std::string start = "input x: f32[3, 8]\ny = FULLY_CONNECTED(x, random f32[8, 8])";
  for (const char* rest : {" {fused_activation_function: RELU}\noutput ADD(y, x)",
                           "\noutput ADD(y, random f32[8])", "\noutput ADD(y, x)\noutput y"}) {
    const bool is_kept = std::string_view(rest).ends_with("output y");
    EXPECT_EQ(tasks_on_cpu(start + rest), is_kept ? "FULLY_CONNECTED ADD" : "FULLY_CONNECTED+ADD");
    check(start + rest);
  }
}

TEST(Fallback, SumsThatCouldOverflowAreLeftToTheReference) {
  const Model model = parse_model(R"(
    input x: u8[1, 40000] q(1, 0)
    y: u8 q(1e7, 0) = FULLY_CONNECTED(x, random(255, 255) u8[1, 40000] q(1, 0))
    output y)");
  Session session(std::make_shared<Program>(model, builtin_backends()));
  EXPECT_EQ(session.time_tasks(views_of(random_inputs(model.main())), 1)[0].backend, "reference");
}

}  // namespace
}  // namespace oned
