#include "backends/builtin.h"
#include "core/runtime/plan.h"
#include "core/runtime/session.h"
#include "tests/conformance/conformance.h"

namespace oned {
namespace {

class FusionTest : public Conformance {
 protected:
  std::string dense(const char* name, const char* input, const Dims& weights, int stride = 1,
                    const std::string& more = "") {
    return concat('\n', name, ": ", result(), " = CONV_2D(", input, ", ",
                  weights_and_bias(weights, 0, weights.from(1).product()), ") {stride_h: ", stride,
                  ", stride_w: ", stride, more, "}");
  }
  std::string depthwise(const char* name, const char* input, int64_t side, int64_t depth,
                        int64_t stride) {
    return concat('\n', name, ": ", result(), " = DEPTHWISE_CONV_2D(", input, ", ",
                  weights_and_bias({1, side, side, depth}, 3, side * side), ") {stride_h: ", stride,
                  ", stride_w: ", stride, ", ", activation(), "}");
  }
};
INSTANTIATE_TEST_SUITE_P(, FusionTest,
                         testing::Values(DType::kFloat32, DType::kInt8, DType::kUInt8,
                                         DType::kInt16),
                         testing::PrintToStringParamName());

TEST_P(FusionTest, InvertedResidualsAreOneTask) {
  for (int round = 0; round < 8; ++round) {
    const int64_t narrow = one_of({3, 8, 12}), wide = one_of({5, 16, 36}), stride = round % 2 + 1;
    std::string text = concat("input x: ", type({between(1, 2), between(24, 27), 9, narrow}));
    text += dense("wide", "x", {wide, 1, 1, narrow}, 1, ", " + activation());
    text += depthwise("deep", "wide", one_of({3, 5}), wide, stride);
    text += dense("y", "deep", {narrow, 1, 1, wide});
    text += stride == 1 ? concat("\nz: ", result(2), " = ADD(y, x)\noutput z") : "\noutput y";
    EXPECT_EQ(tasks_on_cpu(text),
              concat("CONV_2D+DEPTHWISE_CONV_2D+CONV_2D", stride == 1 ? "+ADD" : ""));
    check_fused(text);
  }
}

TEST_P(FusionTest, SmallMapsShareTheirChannels) {
  for (int round = 0; round < 8; ++round) {
    const int64_t wide = one_of({40, 130, 200}), side = one_of({1, 1, 3});
    std::string text = concat("input x: ", type({1, between(1, 7), between(1, 8), 3}));
    text += dense("wide", "x", {wide, side, side, 3}, round % 2 + 1);
    text += depthwise("y", "wide", one_of({3, 5}), wide, between(1, 2)) + "\noutput y";
    EXPECT_EQ(tasks_on_cpu(text), "CONV_2D+DEPTHWISE_CONV_2D");
    check_fused(text);
  }
}

TEST_P(FusionTest, ElementwiseOperatorsFollowALayer) {
  for (const int64_t depth : {3, 16, 70}) {
    const Dims dims = {2, 5, 6, depth};
    std::string text = concat("input x: ", type(dims), "\ninput other: ", type(dims));
    text += depth == 16 ? depthwise("a", "x", 3, depth, 1) : dense("a", "x", {depth, 1, 1, depth});
    text += concat("\nb: ", result(), " = MUL(a, random ", type({depth}), ")");
    text += concat("\nc: ", result(2), " = SUB(random ", type({1}), ", b)");
    text += concat("\ny: ", result(3), " = ADD(other, c)\noutput y");
    EXPECT_TRUE(tasks_on_cpu(text).ends_with("CONV_2D+MUL+SUB+ADD"));
    check_fused(text);
  }
}

TEST_P(FusionTest, ElementwiseOperatorsShareOnePass) {
  for (const Dims& dims : {Dims{7}, Dims{3, 50, 3}, Dims{300, 70}}) {
    std::string text = concat("input x: ", type(dims), "\ninput other: ", type(dims));
    text += concat("\na: ", result(), " = MUL(x, random ", type({dims.back()}), ")");
    text += concat("\nb: ", result(2), " = SUB(other, a) {", activation(), "}");
    text += concat("\ny: ", result(3), " = ADD(b, x)\noutput y");
    EXPECT_EQ(tasks_on_cpu(text), "MUL+SUB+ADD");
    check_fused(text);
  }
}

using FloatFusion = Conformance;

TEST_F(FloatFusion, AChainKeepsAnInputThatALaterStepReads) {
  const std::string text = R"(
    input x: f32[40, 130]
    y = SOFTMAX(x) {beta: 1}
    z = RELU(ADD(TANH(y), y))
    output MUL(z, LOGISTIC(z)))";
  EXPECT_EQ(tasks_on_cpu(text), "SOFTMAX TANH+ADD+RELU+LOGISTIC+MUL");
  check(text);
  check_fused(text);
}

TEST_F(FloatFusion, AttentionIsOneTask) {
  for (int round = 0; round < 8; ++round) {
    const int64_t rows = one_of({5, 24, 53}), length = one_of({3, 16, 70}), heads = between(1, 3);
    const int64_t depth = one_of({3, 32}), width = one_of({7, 64}), shared = one_of({heads, 1L});
    const Dims mask = one_of({Dims{length}, Dims{2, 1, 1, length}, Dims{heads, rows, length}});
    const std::string by_head = ", i32[4] {0, 2, 1, 3})";
    const std::string text = concat(
        "input q: f32", Dims{2, rows, heads, depth}, " input k: f32",
        Dims{2, length, shared, depth}, " input v: f32", Dims{2, length, shared, width},
        " input mask: f32", mask, "\nscores = BATCH_MATMUL(TRANSPOSE(q", by_head, ", TRANSPOSE(k",
        round % 2 == 0 ? by_head + ") {adjoint_rhs: true}" : ", i32[4] {0, 2, 3, 1}))",
        "\nshares = SOFTMAX(ADD(mask, DIV(scores, f32[] {1.5}))) {beta: 0.5}",
        "\noutput TRANSPOSE(BATCH_MATMUL(shares, TRANSPOSE(v", by_head, ")", by_head);
    EXPECT_EQ(tasks_on_cpu(text),
              "TRANSPOSE+TRANSPOSE+TRANSPOSE+BATCH_MATMUL+DIV+ADD+SOFTMAX+BATCH_MATMUL+TRANSPOSE");
    check(text);
    check_fused(text);
  }
}

TEST_F(FloatFusion, AttentionReplacesTheNanOfAMaskedRow) {
  const std::string text = R"(
    input q: f32[2, 6, 4] input k: f32[2, 4, 9] input v: f32[2, 9, 5]
    y = SOFTMAX(ADD(BATCH_MATMUL(q, k), f32[6, 1] {0, -inf, 0, 0, -inf, 0})) {beta: 1}
    output BATCH_MATMUL(SELECT_V2(NOT_EQUAL(y, y), f32[] {0.25}, y), v))";
  EXPECT_EQ(tasks_on_cpu(text), "BATCH_MATMUL+ADD+SOFTMAX+NOT_EQUAL+SELECT_V2+BATCH_MATMUL");
  check(text);
}

TEST_F(FloatFusion, QuantizedWeightsStayNarrowForFewRows) {
  for (const char* type : {"i4", "i8", "i16"}) {
    std::vector<double> scales(131);
    for (double& scale : scales) scale = random_.real(0.001, 0.002);
    const std::string text =
        concat("input x: f32[2, 1056] input other: f32[2, 131]\nweights = DEQUANTIZE(random ", type,
               "[131, 1056] q([", join(scales), "], [", join(std::vector(131, 0)), "], 0))",
               "\noutput ABS(ADD(FULLY_CONNECTED(x, weights, random f32[131]), other))");
    const Model model = parse_model(text);
    const Program program(model, builtin_backends());
    const auto plan = program.plan_for(views_of(random_inputs(model.main())));
    EXPECT_TRUE(plan->tasks()[0].variants.at(0)->name().starts_with(concat("weights_", type)));
    check(text);
    check_fused(text);
  }
}

TEST_F(FloatFusion, ActivationsGatesAndPaddedResiduals) {
  const std::string start = "input x: f32[1, 6, 5, 20] input gate: f32[1, 1, 1, 20]\n";
  const std::string conv = "y = CONV_2D(x, random f32[37, 1, 1, 20], random f32[37])\n";
  for (const auto& [rest, tasks] :
       {std::pair(conv + "output MUL(y, LOGISTIC(y))", "CONV_2D+LOGISTIC+MUL"),
        {conv + "output HARD_SWISH(y)", "CONV_2D+HARD_SWISH"},
        {conv + "output GELU(PRELU(y, random f32[37]))", "CONV_2D+PRELU+GELU"},
        {conv + "output RELU(ADD(y, PAD(x, i32[4, 2] {0, 0, 0, 0, 0, 0, 0, 17})))",
         "CONV_2D+PAD+ADD+RELU"},
        {"output CONV_2D(MUL(gate, x), random f32[9, 1, 1, 20])", "MUL+CONV_2D"}}) {
    EXPECT_EQ(tasks_on_cpu(start + rest), tasks);
    check(start + rest);
    check_fused(start + rest);
  }
}

TEST_F(FloatFusion, ATensorThatIsReadTwiceIsKept) {
  const std::string text = R"(
    input x: f32[1, 24, 8, 4]
    wide = CONV_2D(x, random f32[16, 1, 1, 4])
    output DEPTHWISE_CONV_2D(wide, random f32[1, 3, 3, 16])
    output wide)";
  EXPECT_EQ(tasks_on_cpu(text), "CONV_2D DEPTHWISE_CONV_2D");
  check(text);
}

}  // namespace
}  // namespace oned
