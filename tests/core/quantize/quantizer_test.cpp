#include "core/quantize/quantizer.h"

#include <set>

#include "core/ir/builder.h"
#include "core/quantize/operator_rules.h"
#include "tests/core/quantize/quantize_testing.h"

namespace oned {
namespace {

using enum DType;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

using Quantizing = QuantizeTest;

/// Of `x`, which is in [-1, 1), and `positive`, which is in [1, 3).
constexpr std::string_view kExpressions[] = {
    "ABS(x)",
    "ADD(x, random f32[4])",
    "ADD(x, x) {fused_activation_function: TANH}",
    "ADD_N(x, x, positive)",
    "AVERAGE_POOL_2D(x) {filter_width: 2}",
    "BATCH_MATMUL(x, positive)",
    "BATCH_TO_SPACE_ND(RESHAPE(x, i32[4] {4, 2, 2, 2}), i32[2] {2, 2}, i32[2, 2] {0, 0, 0, 0})",
    "BROADCAST_TO(x, i32[4] {2, 2, 4, 4})",
    "CEIL(MUL(x, f32[] {100}))",
    "CONCATENATION(x, MUL(x, f32[] {3}), random f32[1, 2, 4, 4])",
    "CONV_2D(x, random f32[6, 3, 3, 4], random f32[6]) {fused_activation_function: RELU}",
    "COS(x)",
    "DEPTHWISE_CONV_2D(x, random f32[1, 3, 3, 8], random f32[8])",
    "DEPTH_TO_SPACE(x) {block_size: 2}",
    "DIV(x, positive)",
    "ELU(x)",
    "EXP(x)",
    "EXPAND_DIMS(x, i32[] {0})",
    "FLOOR(MUL(x, f32[] {100}))",
    "FLOOR_DIV(x, f32[] {0.01})",
    "FLOOR_MOD(MUL(positive, f32[] {30}), f32[] {100})",
    "FULLY_CONNECTED(x, random f32[6, 4])",
    "GATHER(random f32[5, 3], SHAPE(x))",
    "GATHER_ND(x, i32[1, 2] {0, 1})",
    "GELU(x)",
    "HARD_SWISH(x)",
    "INSTANCE_NORM(x, f32[4] {1, -2, 0, 0.5}, random f32[4]) {epsilon: 0.001}",
    "L2_NORMALIZATION(x)",
    "LEAKY_RELU(x) {alpha: 0.2}",
    "LOCAL_RESPONSE_NORMALIZATION(x) {radius: 1, bias: 1, alpha: 1, beta: 0.5}",
    "LOG(positive)",
    "LOGISTIC(x)",
    "LOG_SOFTMAX(x)",
    "MAXIMUM(x, random f32[4])",
    "MAX_POOL_2D(x) {filter_width: 2}",
    "MEAN(x, i32[1] {2})",
    "MINIMUM(MUL(x, f32[] {3}), positive)",
    "MIRROR_PAD(x, i32[4, 2] {0, 0, 1, 1, 2, 0, 0, 0})",
    "MUL(x, x)",
    "NEG(x)",
    "PACK(x, positive) {values_count: 2}",
    "PAD(x, i32[4, 2] {0, 0, 1, 1, 2, 0, 0, 0})",
    "PADV2(x, i32[4, 2] {0, 0, 1, 1, 2, 0, 0, 0}, f32[] {3})",
    "POW(positive, f32[] {2})",
    "PRELU(x, random f32[4])",
    "REDUCE_MAX(x, i32[1] {2})",
    "REDUCE_MIN(x, i32[1] {2})",
    "RELU(x)",
    "RELU6(MUL(x, f32[] {9}))",
    "RELU_0_TO_1(ADD(x, x))",
    "RELU_N1_TO_1(ADD(x, x))",
    "RESHAPE(x, i32[1] {-1})",
    "RESIZE_BILINEAR(x, i32[2] {3, 7})",
    "RESIZE_NEAREST_NEIGHBOR(x, i32[2] {3, 7})",
    "REVERSE_V2(x, i32[1] {2})",
    "RMS_NORM(positive, random f32[4])",
    "ROPE(x, random f32[1, 1, 4, 4], random f32[1, 1, 4, 4])",
    "ROUND(MUL(x, f32[] {100}))",
    "RSQRT(positive)",
    "SELECT(LESS(x, positive), x, positive)",
    "SELECT_V2(GREATER(x, positive), x, positive)",
    "SIN(x)",
    "SLICE(x, i32[4] {0, 0, 1, 1}, i32[4] {1, 1, 2, 2})",
    "SOFTMAX(x)",
    "SPACE_TO_BATCH_ND(x, i32[2] {2, 2}, i32[2, 2] {0, 0, 0, 0})",
    "SPACE_TO_DEPTH(x) {block_size: 2}",
    "SPLIT(i32[] {3}, x) {num_splits: 1}",
    "SPLIT_V(x, i32[1] {4}, i32[] {3}) {num_splits: 1}",
    "SQRT(positive)",
    "SQUARE(x)",
    "SQUARED_DIFFERENCE(x, positive)",
    "SQUEEZE(SOFTMAX(x)) {squeeze_dims: [0]}",
    "STRIDED_SLICE(x, i32[4] {0, 0, 0, 0}, i32[4] {1, 2, 4, 4}, i32[4] {1, 1, 2, 1})",
    "SUB(random f32[4], x)",
    "SUM(x, i32[1] {2})",
    "TANH(x)",
    "TILE(x, i32[4] {1, 2, 1, 1})",
    "TRANSPOSE(x, i32[4] {0, 3, 1, 2})",
    "TRANSPOSE_CONV(i32[4] {1, 2, 4, 3}, random f32[3, 2, 2, 4], x, random f32[3])",
    "UNPACK(x) {num: 1}",
};

TEST_F(Quantizing, EveryOperatorStaysCloseToFloatInEveryScheme) {
  for (const std::string_view expression : kExpressions) {
    const std::string text =
        concat("input x: f32[1, 2, 4, 4] positive = ADD(x, f32[] {2}) output ", expression);
    for (const Scheme& scheme : all_schemes()) {
      // ONE's schemes have a form for each of them.
      options_.precisions.float_fallback = scheme.convention == Convention::kTflite;
      for (const Granularity granularity : {Granularity::kLayer, Granularity::kChannel}) {
        if (scheme.name == "int16" && granularity == Granularity::kLayer) continue;
        use(scheme.name, granularity);
        expect_close_to_float(text, scheme.weights == kInt4 ? 0.15 : 0.03);
      }
    }
  }
}

TEST_F(Quantizing, TheTestAboveHasEachOperatorWithARuleAndAFloatResult) {
  std::set<std::string_view> covered = {"ARG_MAX",       "ARG_MIN", "EQUAL",      "GREATER",
                                        "GREATER_EQUAL", "LESS",    "LESS_EQUAL", "NOT_EQUAL",
                                        "ONE_HOT",       "TOPK_V2"};
  for (const std::string_view text : kExpressions) covered.insert(text.substr(0, text.find('(')));
  for (const OpDef* op : all_operators()) {
    const bool has_rule =
        output_scale(Node(op->create({})), scheme_named("uint8")) != OutputScale::kNone;
    EXPECT_EQ(has_rule, covered.contains(op->name)) << op->name;
  }
}

constexpr std::string_view kDense = R"(
  input x: f32[2]
  w = f32[2, 2] {-1, 3, 0.5, 2.54}
  b = f32[2] {1, -2}
  y = FULLY_CONNECTED(x, w, b)
  output y)";

TEST_F(Quantizing, OnesLayerSchemeHasOnePairForTheWeights) {
  const Model model = quantized(parse_model(kDense), vectors({{0, 25.5F}}));
  EXPECT_EQ(concat(named(model, "x").type), "u8[2] q(0.1, 0)");
  EXPECT_EQ(parameters(model, "w").affine(), (Affine{4.0F / 255, 64}));
  EXPECT_THAT(numbers(named(model, "w").tensor()), ElementsAre(0, 255, 96, 226));
  EXPECT_EQ(named(model, "b").dtype(), kInt32);
  EXPECT_EQ(parameters(model, "b").affine(), (Affine{0.1F * (4.0F / 255), 0}));
  EXPECT_EQ(numbers(named(model, "b").tensor())[1], -1275);
  // The range comes from the rounded weight 2.996078, not from 3.
  EXPECT_NEAR(parameters(model, "y").affine().scale * 255, 2.996078 * 25.5 + 1, 1e-4);
  EXPECT_TRUE(parameters(model, "y").min.empty());
}

TEST_F(Quantizing, OnesChannelSchemeHasAZeroPointPerChannel) {
  use("uint8");
  const Model model = quantized(parse_model(kDense), vectors({{0, 25.5F}}));
  EXPECT_THAT(parameters(model, "w").zero_point, ElementsAre(64, 0));
  EXPECT_THAT(numbers(named(model, "w").tensor()), ElementsAre(0, 255, 50, 255));
  EXPECT_FLOAT_EQ(parameters(model, "b").scale.at(1), 0.1 * 2.54 / 255);
}

TEST_F(Quantizing, TflitesSchemeHasSymmetricWeights) {
  use("int8");
  const Model model = quantized(parse_model(kDense), vectors({{0, 25.5F}}));
  EXPECT_EQ(concat(named(model, "x").type), "i8[2] q(0.1, -128)");
  EXPECT_THAT(parameters(model, "w").zero_point, Each(0));
  EXPECT_THAT(numbers(named(model, "w").tensor()), ElementsAre(-42, 127, 25, 127));
  EXPECT_THAT(numbers(named(model, "b").tensor()), ElementsAre(423, -1000));
}

TEST_F(Quantizing, SixteenBitSchemesHaveWideBiases) {
  use("int16");
  Model model = quantized(parse_model(kDense), vectors({{0, 3.2767F}}));
  EXPECT_EQ(concat(named(model, "x").type), "i16[2] q(1e-04, 0)");
  EXPECT_THAT(numbers(named(model, "w").tensor()), ElementsAre(-10922, 32767, 6450, 32767));
  EXPECT_EQ(named(model, "b").dtype(), kInt64);
  EXPECT_NEAR(numbers(named(model, "b").tensor())[0], 1e4 * 32767 / 3, 20);
  use("int16x8");
  model = quantized(parse_model(kDense), vectors({{0, 3.2767F}}));
  EXPECT_EQ(named(model, "x").dtype(), kInt16);
  EXPECT_THAT(numbers(named(model, "w").tensor()), ElementsAre(-42, 127, 25, 127));
  EXPECT_EQ(named(model, "b").dtype(), kInt64);
  EXPECT_THAT([] { precision("int16", Granularity::kLayer); },
              FailsWith("needs the granularity channel"));
}

TEST_F(Quantizing, SchemesOfWeightsAloneNeedNoSamples) {
  for (const auto& [scheme, expected] :
       {std::pair("dynamic_int8", "int8 FULLY_CONNECTED"),
        {"weights_int16", "int16 DEQUANTIZE FULLY_CONNECTED"},
        {"weights_int8", "int8 DEQUANTIZE FULLY_CONNECTED"},
        {"weights_int4", "int4 DEQUANTIZE FULLY_CONNECTED"},
        {"float16", "float16 DEQUANTIZE DEQUANTIZE FULLY_CONNECTED"}}) {
    use(scheme);
    const Model model = quantized(parse_model(kDense), {});
    EXPECT_EQ(concat(named(model, "w").dtype(), " ", operator_names(model)), expected);
    EXPECT_EQ(model.main().inputs()[0]->dtype(), kFloat32);
  }
}

TEST_F(Quantizing, Float16LeavesWhatItCannotHold) {
  use("float16");
  EXPECT_EQ(operator_names(
                quantized("input x: f32[2] output ADD(MUL(x, f32[2] {1, 1e6}), f32[] {1e-12})")),
            "MUL ADD");
}

TEST_F(Quantizing, OutputsOfKnownRangeHaveFixedParameters) {
  constexpr std::string_view kText = R"(
    input x: f32[4] a = LOGISTIC(x) b = TANH(x) c = SOFTMAX(x) output a output b output c)";
  const auto fixed = [&](std::string_view scheme) {
    use(scheme);
    const Model model = quantized(kText);
    return std::vector{parameters(model, "a").affine(), parameters(model, "b").affine(),
                       parameters(model, "c").affine()};
  };
  using Affines = std::vector<Affine>;
  constexpr Affine kWide = {1.0F / 32768, 0};
  EXPECT_EQ(fixed("uint8"), (Affines{{1.0F / 256, 0}, {2.0F / 256, 128}, {1.0F / 255, 0}}));
  EXPECT_EQ(fixed("int16"), (Affines{kWide, kWide, {1.0F / 32767, 0}}));
  EXPECT_EQ(fixed("int8"), (Affines{{1.0F / 256, -128}, {1.0F / 128, 0}, {1.0F / 256, -128}}));
  EXPECT_EQ(fixed("int16x8"), (Affines{kWide, kWide, kWide}));
}

TEST_F(Quantizing, RoundedResultsHaveWholeScales) {
  const Model model = parse_model("input x: f32[2] y = FLOOR(x) output y");
  EXPECT_EQ(parameters(quantized(model, vectors({{-1, 3}})), "y").affine(), (Affine{1, 64}));
  EXPECT_EQ(parameters(quantized(model, vectors({{0, 700}})), "y").affine(), (Affine{3, 0}));
}

TEST_F(Quantizing, OneGivesEachSlopeItsOwnScale) {
  constexpr std::string_view kText =
      "input x: f32[2, 3] a = f32[1, 3] {0.5, -2, 0} output PRELU(x, a)";
  use("uint8");
  Model model = quantized(kText);
  EXPECT_EQ(parameters(model, "a"), (Quantization{{0.5, 2, 0}, {0, 1, 0}, 1}));
  EXPECT_THAT(numbers(named(model, "a").tensor()), ElementsAre(1, 0, 0));
  use("int16");
  model = quantized(kText);
  EXPECT_THAT(numbers(named(model, "a").tensor()), ElementsAre(1, -1, 0));
  use("uint8", Granularity::kLayer);
  EXPECT_FALSE(parameters(quantized(kText), "a").is_per_channel());
}

TEST_F(Quantizing, PaddingForAMaxPoolKeepsItsInputsScale) {
  for (const std::string_view lowest : {"-3.4028235e38", "-inf"}) {
    const std::string text = concat(R"(
      input x: f32[1, 4, 4, 2]
      padded = PADV2(x, i32[4, 2] {0, 0, 0, 0, 1, 1, 0, 0}, f32[] {)",
                                    lowest, R"(})
      output MAX_POOL_2D(padded) {filter_width: 2, padding: VALID})");
    options_.input_types = {};
    const Model model = quantized(text);
    EXPECT_EQ(parameters(model, "padded"), parameters(model, "x"));
    expect_close_to_float(text);
  }
}

constexpr std::string_view kChain = R"(
  input x: f32[3, 4]
  a = FULLY_CONNECTED(x, random f32[4, 4])
  w = random f32[4, 4]
  b = FULLY_CONNECTED(a, w)
  c = TANH(b)
  d = ADD(c, a)
  output d)";

TEST_F(Quantizing, ConvertsOnlyWhereTwoTypesMeet) {
  options_.precisions.layers = {{{{"b", "c"}}, precision("int16")}};
  Model model = quantized(kChain);
  EXPECT_EQ(operator_names(model), "FULLY_CONNECTED QUANTIZE FULLY_CONNECTED TANH QUANTIZE ADD");
  EXPECT_EQ(named(model, "w").dtype(), kInt16);
  EXPECT_EQ(concat(named(model, "c_Quantize").type), "u8[3, 4] q(0.0078125, 128)");
  options_.precisions.layers = {{{{"a"}}, precision("float32")},
                                {{{"b"}}, precision("dynamic_int8")}};
  use_float_ports();
  EXPECT_EQ(operator_names(quantized(kChain)),
            "FULLY_CONNECTED FULLY_CONNECTED QUANTIZE TANH QUANTIZE ADD DEQUANTIZE");
  expect_close_to_float(kChain);
}

TEST_F(Quantizing, ChecksTheNamesOfAConfiguration) {
  auto& layers = options_.precisions.layers;
  layers = {{{{"e"}}, precision("int16")}};
  EXPECT_THAT(quantizing(kChain), FailsWith("no operator writes 'e'"));
  layers = {{{{"a"}}, precision("int16")}, {{{"b", "a"}}, precision("uint8")}};
  EXPECT_THAT(quantizing(kChain), FailsWith("names 'a' twice"));
  layers = {{{{"a"}, {"b"}}, precision("int16")}};
  EXPECT_THAT(quantizing(kChain), FailsWith("more than one set of names fits"));
  layers = {{{{"a", "e"}, {"b"}}, precision("int16")}};
  const Model model = quantized(kChain);
  EXPECT_EQ(named(model, "a").dtype(), kUInt8);
  EXPECT_EQ(named(model, "b").dtype(), kInt16);
}

TEST_F(Quantizing, LeavesInFloatOnRequestAndSaysWhat) {
  constexpr std::string_view kText = R"(
    input x: f32[4] sums = CUMSUM(ADD(x, x), i32[] {0})
    output RELU(RESHAPE(sums, i32[2] {2, 2})))";
  options_.precisions.float_fallback = true;
  EXPECT_EQ(operator_names(quantized(kText)), "ADD DEQUANTIZE CUMSUM RESHAPE QUANTIZE RELU");
  EXPECT_THAT(reporter_.lines,
              HasSubstr("stay in float:\n  1 x CUMSUM: it has no quantized form ('sums')"));
  expect_close_to_float(kText);
}

TEST_F(Quantizing, NeverRoundsAnAttentionMask) {
  constexpr std::string_view kText = R"(
    input x: f32[2, 4] input shown: bool[2, 4]
    flags: f32 = CAST(shown)
    mask = MUL(SUB(f32[] {1}, flags), f32[] {-3.4028235e38})
    output MUL(SOFTMAX(ADD(x, mask)), x))";
  EXPECT_THAT(quantizing(kText), FailsWith("it reads a mask of minus infinity"));
  options_.precisions.float_fallback = true;
  use_float_ports();
  EXPECT_EQ(operator_names(quantized(kText)),
            "CAST SUB MUL ADD SOFTMAX QUANTIZE QUANTIZE MUL DEQUANTIZE");
}

TEST_F(Quantizing, QuantizesInsideLoopsAndTheBranchesThatItSaw) {
  constexpr std::string_view kText = R"(
    graph main
    input x: f32[2]
    n: i32[], grown: f32[2] = WHILE(i32[] {0}, x) {cond_subgraph_index: 1, body_subgraph_index: 2}
    y: f32[2] = IF(LESS(n, i32[] {9}), grown) {then_subgraph_index: 3, else_subgraph_index: 4}
    output y
    graph condition input n: i32[] input v: f32[2] output LESS(n, i32[] {3})
    graph body input n: i32[] input v: f32[2] twice = ADD(v, v) output ADD(n, i32[] {1}) output twice
    graph taken input v: f32[2] output RELU(v)
    graph other input v: f32[2] unseen = RELU6(v) output unseen)";
  const Model model = quantized(parse_model(kText), vectors({{0, 25.5F / 8}}));
  EXPECT_EQ(concat(named(model, "twice_Quantize").type), "u8[2] q(0.1, 0)");
  EXPECT_EQ(named(model, "unseen").dtype(), kFloat32);
  EXPECT_THAT(reporter_.warnings, HasSubstr("no sample reached 1 operators ('unseen')"));
  expect_close_to_float(kText);
}

constexpr std::string_view kBranches = R"(
  input x: f32[1, 4, 4, 2]
  small = MUL(x, f32[] {0.1})
  moved = TRANSPOSE(small, i32[4] {0, 2, 1, 3})
  shared = MUL(x, f32[] {0.5})
  average = AVERAGE_POOL_2D(x) {filter_width: 4}
  max = MAX_POOL_2D(x) {filter_width: 4, filter_height: 4}
  shares = SOFTMAX(x)
  c = random(-2, 2) f32[1, 4, 4, 2]
  all = CONCATENATION(moved, shared, shares, c)
  output all output shared output average output max)";

TEST_F(Quantizing, OnesSchemePropagatesWhereNothingElseReads) {
  const Model model = quantized(kBranches);
  for (const std::string_view name : {"moved", "small", "c"}) {
    EXPECT_EQ(parameters(model, name), parameters(model, "all")) << name;
  }
  EXPECT_NE(parameters(model, "shared"), parameters(model, "all"));
  EXPECT_EQ(parameters(model, "shares").affine(), (Affine{1.0F / 255, 0}));
  EXPECT_NE(parameters(model, "average"), parameters(model, "x"));
  EXPECT_NE(parameters(model, "max"), parameters(model, "x"));
  EXPECT_THAT(operator_names(model), testing::Not(HasSubstr("QUANTIZE")));

  options_.tf_style_max_pool = true;
  EXPECT_EQ(parameters(quantized(kBranches), "max"), parameters(model, "x"));
}

TEST_F(Quantizing, TflitesSchemeHasOneScaleAcrossPoolsAndConcatenations) {
  use("int8");
  const Model model = quantized(kBranches);
  for (const Value* input : named(model, "all").producer()->inputs()) {
    EXPECT_EQ(input->type.quantization, parameters(model, "all")) << input->name;
  }
  EXPECT_THAT(operator_names(model), testing::EndsWith("SOFTMAX QUANTIZE QUANTIZE CONCATENATION"));
  EXPECT_EQ(parameters(model, "shares").affine(), (Affine{1.0F / 256, -128}));
  EXPECT_EQ(parameters(model, "average"), parameters(model, "x"));
  EXPECT_EQ(parameters(model, "max"), parameters(model, "x"));
  expect_close_to_float(kBranches);
}

TEST_F(Quantizing, CopiesASharedConstantForEachUse) {
  expect_close_to_float(R"(
    input x: f32[8, 4]
    w = random f32[4, 4]
    b = random f32[4]
    output FULLY_CONNECTED(x, w, b)
    output ADD(FULLY_CONNECTED(MUL(x, f32[] {50}), w, b), b)
    output FULLY_CONNECTED(w, w, b)
    output b)");
}

TEST_F(Quantizing, ReadsFloat16WeightsAndLeavesIntegersAlone) {
  expect_close_to_float(R"(
    input x: f32[8, 4] input count: i32[2]
    output FULLY_CONNECTED(x, DEQUANTIZE(random f16[3, 4]))
    output ADD(count, count))");
}

TEST_F(Quantizing, WidensTheWeightScaleUntilTheBiasFits) {
  constexpr std::string_view kText = R"(
    input x: f32[4, 2]
    output FULLY_CONNECTED(MUL(x, f32[] {0.01}), f32[2, 2] {1e-9, 0, 1e-3, 1e-3}, f32[2] {500, -300}))";
  for (const std::string_view scheme : {"uint8", "int8"}) {
    use(scheme);
    expect_close_to_float(kText);
    use(scheme, Granularity::kLayer);
    expect_close_to_float(kText);
  }
  EXPECT_THAT(reporter_.warnings, HasSubstr("so that the bias fits int32"));
}

TEST_F(Quantizing, WarnsOfATensorThatIsAlwaysZero) {
  for (const std::string_view scheme : {"uint8", "int8"}) {
    use(scheme);
    expect_close_to_float(R"(
      input x: f32[2, 4]
      dead = RELU(SUB(x, f32[] {5}))
      output dead
      output FULLY_CONNECTED(dead, random f32[3, 4], random f32[3]))");
  }
  EXPECT_THAT(reporter_.warnings, HasSubstr("'dead' was always 0 in calibration"));
}

TEST_F(Quantizing, LogsAndSavesTheRanges) {
  options_.save_min_max = true;
  const Model model = quantized(parse_model(kDense), vectors({{1, 2}}));
  EXPECT_THAT(parameters(model, "x").min, ElementsAre(1));
  EXPECT_THAT(parameters(model, "x").max, ElementsAre(2));
  EXPECT_THAT(reporter_.lines, HasSubstr("input 0 'x' ranges from 1 to 2"));
}

std::string ports(const Model& model) {
  std::vector<std::string> all;
  for (const auto values : {model.main().inputs(), model.main().outputs()}) {
    for (const Value* value : values) all.push_back(concat(value->name, ":", value->dtype()));
  }
  return join(all, " ");
}

constexpr std::string_view kPorts = R"(
  input a: f32[4] input i: i32[4] input b: f32[4]
  y = ADD(a, b)
  z = SOFTMAX(y)
  output z output i output y output a output z)";

TEST_F(Quantizing, PortsKeepTheirNamesAndTakeTheAskedTypes) {
  EXPECT_EQ(ports(quantized(kPorts)),
            "a:uint8 i:int32 b:uint8 z:uint8 i:int32 y:uint8 a:uint8 z:uint8");
  options_.input_types = {kFloat32};
  options_.output_types = {kFloat32};
  Model model = quantized(kPorts);
  EXPECT_EQ(ports(model),
            "a:float32 i:int32 b:float32 z:float32 i:int32 y:float32 a:float32 z:float32");
  EXPECT_EQ(operator_names(model), "QUANTIZE QUANTIZE ADD SOFTMAX DEQUANTIZE DEQUANTIZE");
  EXPECT_EQ(named(model, "z_Quantize").producer()->op.name(), "SOFTMAX");
  expect_close_to_float(kPorts);

  use("int8");
  options_.input_types = {kUInt8, kInt32, kInt8};
  options_.output_types = {kUInt8, kInt32, kFloat32, kInt8, kInt8};
  model = quantized(kPorts);
  EXPECT_EQ(ports(model), "a:uint8 i:int32 b:int8 z:uint8 i:int32 y:float32 a:int8 z:int8");
  EXPECT_EQ(concat(model.main().outputs()[0]->type), "u8[4] q(0.00390625, 0)");

  use("uint8");
  options_.input_types = options_.output_types = {kInt16};
  model = quantized(kPorts);
  EXPECT_EQ(ports(model), "a:int16 i:int32 b:int16 z:int16 i:int32 y:int16 a:int16 z:int16");
  EXPECT_EQ(model.main().outputs()[0]->type.quantization.affine(), (Affine{1.0F / 32767, 0}));
}

TEST_F(Quantizing, RefusesPortTypesThatDoNotFit) {
  options_.input_types = {kUInt8, kUInt8};
  EXPECT_THAT(quantizing(kPorts), FailsWith("--input_type has 2 types, but needs one, or 3"));
  options_.input_types = {kUInt8, kUInt8, kUInt8};
  EXPECT_THAT(quantizing(kPorts), FailsWith("--input_type: 'i' must stay int32"));
  options_.input_types = {};
  options_.output_types = {kInt32};
  EXPECT_THAT(quantizing(kPorts),
              FailsWith("--output_type: 'z' can be uint8, int8, int16 or float32, not int32"));
}

TEST_F(Quantizing, ListsEveryOperatorThatItCannotQuantize) {
  Model model = parse_model(R"(
    input x: f32[2, 2] input b: f32[2] variable v: f32[2]
    y1 = FULLY_CONNECTED(x, x)
    y2 = FULLY_CONNECTED(y1, x)
    y3 = FULLY_CONNECTED(y2, random f32[2, 2], b)
    y4 = ADD(y3, x) {fused_activation_function: SIGN_BIT}
    y5 = MUL(y4, v)
    output y5)");
  Builder(model.main())
      .add_node(Opaque{.name = "MYSTERY"}, {model.main().outputs()[0]}, {TensorType{}});
  EXPECT_THAT([&] { quantized(model, {}); }, FailsWith(R"(cannot be quantized:
  1 x ADD: fused_activation_function SIGN_BIT has no uint8 form ('y4')
  1 x FULLY_CONNECTED: its bias is not constant ('y3')
  2 x FULLY_CONNECTED: its weights are not constant ('y1', 'y2')
  1 x MUL: it reads a variable ('y5')
  1 x MYSTERY: it has no quantized form ('mystery')
With --float_fallback they stay in float.)"));
}

TEST_F(Quantizing, RefusesModelsThatAreNotPlainFloat) {
  EXPECT_THAT(quantizing(to_text(quantized(kDense))), FailsWith("the model is already quantized"));
  EXPECT_THAT(quantizing("input x: f32[2] output FULLY_CONNECTED(x, random i8[2, 2] q(1, 0))"),
              FailsWith("the model is already quantized"));
  EXPECT_THAT(quantizing("input x: i32[2] output ADD(x, x)"), FailsWith("has no float32 tensor"));
  EXPECT_THAT(quantizing("input x: f32[1] c = f32[1] {inf} output MUL(x, c)"),
              FailsWith("constant 'c' holds NaN or infinity"));
}

}  // namespace
}  // namespace oned
