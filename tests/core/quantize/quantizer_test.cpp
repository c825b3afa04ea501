#include "core/quantize/quantizer.h"

#include <set>

#include "core/ir/builder.h"
#include "core/ir/text_form.h"
#include "core/quantize/operator_rules.h"
#include "tests/core/quantize/quantize_testing.h"
#include "tests/support/errors.h"
#include "tests/support/models.h"

namespace oned {
namespace {

using enum DType;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Quantizer : public testing::Test {
 protected:
  Model quantized(const Model& model, const Samples& samples) {
    return quantize_model(model, samples, options_, reference_only(), reporter_);
  }
  Model quantized(std::string_view text) {
    const Model model = parse_model(text);
    return quantized(model, seeded_samples(model, 4));
  }
  auto quantizing(std::string_view text) {
    return [this, text = std::string(text)] { quantized(text); };
  }

  /// Expects each output within 3% of its largest value: a few steps of the 255.
  void expect_close_to_float(std::string_view text) {
    options_.input_types = options_.output_types = {kFloat32};
    EXPECT_TRUE(compute_the_same(parse_model(text), quantized(text), {.relative = 0.03}))
        << concat(options_.dtype, ": ", text);
  }

  QuantizeOptions options_{.calibration = {Percentiles{0, 100}}};
  RecordingReporter reporter_;
};

const Value& named(const Model& model, std::string_view name) {
  const auto found = std::ranges::find(model.main().values(), name, &Value::name);
  require(found != model.main().values().end(), "there is no ", name, " in\n", to_text(model));
  return *found;
}

const Quantization& parameters(const Model& model, std::string_view name) {
  return named(model, name).type.quantization;
}

TEST_F(Quantizer, EveryOperatorStaysCloseToFloatInEveryScheme) {
  std::set<std::string_view> covered;
  for (const std::string_view expression :
       {"ADD(x, random f32[4])",
        "SUB(random f32[4], x)",
        "MUL(x, x)",
        "HARD_SWISH(x)",
        "PRELU(x, random f32[4])",
        "CONV_2D(x, random f32[6, 3, 3, 4], random f32[6]) {fused_activation_function: RELU}",
        "DEPTHWISE_CONV_2D(x, random f32[1, 3, 3, 8], random f32[8])",
        "FULLY_CONNECTED(x, random f32[6, 4])",
        "AVERAGE_POOL_2D(x) {filter_width: 2}",
        "MAX_POOL_2D(x) {filter_width: 2}",
        "MEAN(x, i32[1] {2})",
        "CONCATENATION(x, MUL(x, f32[] {3}), random f32[1, 5, 4, 4])",
        "PAD(x, i32[4, 2] {0, 0, 1, 1, 2, 0, 0, 0})",
        "RELU(x)",
        "RELU6(MUL(x, f32[] {9}))",
        "RELU_N1_TO_1(ADD(x, x))",
        "RESHAPE(x, i32[1] {-1})",
        "SOFTMAX(x)",
        "SQUEEZE(SOFTMAX(x)) {squeeze_dims: [0]}",
        "TRANSPOSE(x, i32[4] {0, 3, 1, 2})"}) {
    covered.insert(expression.substr(0, expression.find('(')));
    for (const DType dtype : {kUInt8, kInt8}) {
      for (const Granularity granularity : {Granularity::kLayer, Granularity::kChannel}) {
        options_.dtype = dtype;
        options_.granularity = granularity;
        expect_close_to_float(concat("input x: f32[1, h, 4, 4] output ", expression));
      }
    }
  }
  for (const OpDef* op : all_operators()) {
    EXPECT_EQ(find_rule(Node(op->create({}))) != nullptr, covered.contains(op->name)) << op->name;
  }
}

constexpr std::string_view kDense = R"(
  input x: f32[2]
  w = f32[2, 2] {-1, 3, 0.5, 2.54}
  b = f32[2] {1, -2}
  y = FULLY_CONNECTED(x, w, b)
  output y)";

TEST_F(Quantizer, OnesLayerSchemeHasOnePairForTheWeights) {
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

TEST_F(Quantizer, OnesChannelSchemeHasAZeroPointPerChannel) {
  options_.granularity = Granularity::kChannel;
  const Model model = quantized(parse_model(kDense), vectors({{0, 25.5F}}));
  EXPECT_THAT(parameters(model, "w").zero_point, ElementsAre(64, 0));
  EXPECT_THAT(numbers(named(model, "w").tensor()), ElementsAre(0, 255, 50, 255));
  EXPECT_FLOAT_EQ(parameters(model, "b").scale.at(1), 0.1 * 2.54 / 255);
}

TEST_F(Quantizer, TflitesSchemeHasSymmetricWeights) {
  options_.dtype = kInt8;
  options_.granularity = Granularity::kChannel;
  const Model model = quantized(parse_model(kDense), vectors({{0, 25.5F}}));
  EXPECT_EQ(concat(named(model, "x").type), "i8[2] q(0.1, -128)");
  EXPECT_THAT(parameters(model, "w").zero_point, Each(0));
  EXPECT_THAT(numbers(named(model, "w").tensor()), ElementsAre(-42, 127, 25, 127));
  EXPECT_THAT(numbers(named(model, "b").tensor()), ElementsAre(423, -1000));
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

TEST_F(Quantizer, OnesSchemePropagatesWhereNothingElseReads) {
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

TEST_F(Quantizer, TflitesSchemeHasOneScaleAcrossPoolsAndConcatenations) {
  options_.dtype = kInt8;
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

TEST_F(Quantizer, CopiesASharedConstantForEachUse) {
  expect_close_to_float(R"(
    input x: f32[8, 4]
    w = random f32[4, 4]
    b = random f32[4]
    output FULLY_CONNECTED(x, w, b)
    output ADD(FULLY_CONNECTED(MUL(x, f32[] {50}), w, b), b)
    output FULLY_CONNECTED(w, w, b)
    output b)");
}

TEST_F(Quantizer, ReadsFloat16WeightsAndLeavesIntegersAlone) {
  expect_close_to_float(R"(
    input x: f32[8, 4] input count: i32[2]
    output FULLY_CONNECTED(x, DEQUANTIZE(random f16[3, 4]))
    output ADD(count, count))");
}

TEST_F(Quantizer, WidensTheWeightScaleUntilTheBiasFits) {
  constexpr std::string_view kText = R"(
    input x: f32[4, 2]
    output FULLY_CONNECTED(MUL(x, f32[] {0.01}), f32[2, 2] {1e-9, 0, 1e-3, 1e-3}, f32[2] {500, -300}))";
  for (const DType dtype : {kUInt8, kInt8}) {
    options_.dtype = dtype;
    options_.granularity = Granularity::kChannel;
    expect_close_to_float(kText);
    options_.granularity = Granularity::kLayer;
    expect_close_to_float(kText);
  }
  EXPECT_THAT(reporter_.warnings, HasSubstr("so that the bias fits int32"));
}

TEST_F(Quantizer, WarnsOfATensorThatIsAlwaysZero) {
  for (const DType dtype : {kUInt8, kInt8}) {
    options_.dtype = dtype;
    expect_close_to_float(R"(
      input x: f32[2, 4]
      dead = RELU(SUB(x, f32[] {5}))
      output dead
      output FULLY_CONNECTED(dead, random f32[3, 4], random f32[3]))");
  }
  EXPECT_THAT(reporter_.warnings, HasSubstr("'dead' was always 0 in calibration"));
}

TEST_F(Quantizer, LogsAndSavesTheRanges) {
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

TEST_F(Quantizer, PortsKeepTheirNamesAndTakeTheAskedTypes) {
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

  options_.dtype = kInt8;
  options_.input_types = {kUInt8, kInt32, kInt8};
  options_.output_types = {kUInt8, kInt32, kFloat32, kInt8, kInt8};
  model = quantized(kPorts);
  EXPECT_EQ(ports(model), "a:uint8 i:int32 b:int8 z:uint8 i:int32 y:float32 a:int8 z:int8");
  EXPECT_EQ(concat(model.main().outputs()[0]->type), "u8[4] q(0.00390625, 0)");
}

TEST_F(Quantizer, RefusesPortTypesThatDoNotFit) {
  options_.input_types = {kUInt8, kUInt8};
  EXPECT_THAT(quantizing(kPorts), FailsWith("--input_type has 2 types, but needs one, or 3"));
  options_.input_types = {kUInt8, kUInt8, kUInt8};
  EXPECT_THAT(quantizing(kPorts), FailsWith("--input_type: 'i' must stay int32"));
  options_.input_types = {};
  options_.output_types = {kInt16};
  EXPECT_THAT(quantizing(kPorts),
              FailsWith("--output_type: 'z' can be uint8, int8 or float32, not int16"));
}

TEST_F(Quantizer, ListsEveryOperatorThatItCannotQuantize) {
  Model model = parse_model(R"(
    input x: f32[2, 2] input b: f32[2] variable v: f32[2]
    y1 = FULLY_CONNECTED(x, x)
    y2 = FULLY_CONNECTED(y1, x)
    y3 = FULLY_CONNECTED(y2, random f32[2, 2], b)
    y4 = ADD(y3, x) {fused_activation_function: TANH}
    y5 = MUL(y4, v)
    output y5)");
  Builder(model.main())
      .add_node(Opaque{.name = "MYSTERY"}, {model.main().outputs()[0]}, {TensorType{}});
  EXPECT_THAT([&] { quantized(model, {}); }, FailsWith(R"(cannot be quantized:
  1 x ADD ('y4'): fused_activation_function TANH has no quantized form
  1 x FULLY_CONNECTED ('y3'): its bias is not constant
  2 x FULLY_CONNECTED ('y1', 'y2'): its weights are not constant
  1 x MUL ('y5'): it reads a variable
  1 x MYSTERY ('mystery'): it has no quantized form)"));
}

TEST_F(Quantizer, RefusesModelsThatAreNotPlainFloat) {
  EXPECT_THAT(quantizing(to_text(quantized(kDense))), FailsWith("the model is already quantized"));
  EXPECT_THAT(quantizing("input x: f32[2] output FULLY_CONNECTED(x, random i8[2, 2] q(1, 0))"),
              FailsWith("the model is already quantized"));
  EXPECT_THAT(quantizing("input x: i32[2] output ADD(x, x)"), FailsWith("has no float32 tensor"));
  EXPECT_THAT(quantizing("input x: f32[1] c = f32[1] {inf} output MUL(x, c)"),
              FailsWith("constant 'c' holds NaN or infinity"));
  EXPECT_THAT(quantizing("graph a input x: f32[1] output x graph b input x: f32[1] output x"),
              FailsWith("only a model of one subgraph"));
}

}  // namespace
}  // namespace oned
