// What measures a quantized model, and what lowers its error.

#include "core/quantize/ampq.h"
#include "core/quantize/analysis.h"
#include "core/quantize/budget.h"
#include "core/quantize/edits.h"
#include "core/quantize/judge.h"
#include "core/quantize/mix_problem.h"
#include "core/quantize/refinement.h"
#include "tests/core/quantize/quantize_testing.h"

namespace oned {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Floats = std::vector<float>;

TEST(Deviation, FollowsOnesDefinitions) {
  const Deviation found = Deviation::between(Floats{1, 2, 4, 8, -2, 3}, Floats{1, 1, 5, 4, 2, 3});
  EXPECT_DOUBLE_EQ(found.mae, 10.0 / 6);
  EXPECT_DOUBLE_EQ(found.mape, 100 * (0.5 + 0.25 + 0.5 + 2) / 6);
  EXPECT_DOUBLE_EQ(found.mpeir, 0.4);
  EXPECT_DOUBLE_EQ(found.mse, 34.0 / 6);
  EXPECT_DOUBLE_EQ(found.cosine, 60 / std::sqrt(98.0 * 56));
  EXPECT_EQ(found.top1_match, 0);
  EXPECT_EQ(found.top5_match, 0.8);  // Of the two 1s, the first counts.
  EXPECT_EQ(Deviation::between(Floats{2, 2}, Floats{2, 5}).mpeir, 3);
  EXPECT_EQ(Deviation::between(Floats{2, 2}, Floats{2}).cosine, 0);
  EXPECT_EQ(Deviation::between(Floats{2}, Floats{NAN}).relative, 1);
}

TEST(Histogram, ClipsOnlyWhereThatPays) {
  Floats common(1000);
  for (size_t i = 0; i < common.size(); ++i) common[i] = static_cast<float>(i) / 1000;
  Histogram histogram({0, 10}, 2048);
  histogram.add(Floats{10});
  histogram.add(common);
  EXPECT_EQ(histogram.best_range(scheme_named("int8")).max, 10);
  for (int i = 0; i < 1000; ++i) histogram.add(common);
  EXPECT_LT(histogram.best_range(scheme_named("int8")).max, 6);
}

TEST(MixProblem, WeighsConversionsAgainstErrors) {
  // A chain of five, of which the second and the fourth are sensitive and the third is small.
  MixProblem problem;
  for (const auto [cost, error] :
       {std::pair(100.0, 1e-4), {100, 1}, {1, 1e-4}, {100, 1}, {100, 1e-4}}) {
    problem.units.push_back({{0, cost, error}, {1, 4 * cost, 0}});
  }
  for (int i = 0; i < 4; ++i) problem.links.push_back({i, {i + 1}, 10});
  const std::vector<MixProblem::Mix> mixes = problem.frontier();
  EXPECT_THAT(mixes.front(), ElementsAre(0, 0, 0, 0, 0));
  EXPECT_THAT(mixes, testing::Contains(ElementsAre(0, 1, 1, 1, 0)));
  EXPECT_THAT(mixes, testing::Not(testing::Contains(ElementsAre(0, 1, 0, 1, 0))));
  EXPECT_THAT(mixes, testing::Not(testing::Contains(ElementsAre(1, 1, 1, 1, 1))));
}

class Accuracy : public QuantizeTest {
 protected:
  Accuracy() { use_float_ports(); }

  Quantizer& start(std::string_view text, int threads = 1) {
    model_ = parse_model(text);
    const Samples all = seeded_samples(model_, 96);
    std::vector<int64_t> parts[3];
    for (int64_t i = 0; i < all.count(); ++i) parts[std::max<int64_t>(i % 4 - 1, 0)].push_back(i);
    calibration_ = all.subset(parts[0]);
    held_out_ = all.subset(parts[1]);
    unseen_ = all.subset(parts[2]);
    quantizer_ = std::make_unique<Quantizer>(model_, options_, bench(threads));
    quantizer_->calibrate(calibration_, CalibratedWeights::kFloat);
    return *quantizer_;
  }

  double measured(double Deviation::* metric) {
    return mean_of(Judge(model_, unseen_, bench()).measure(quantizer_->finish().model), metric);
  }

  /// The operators that have this scheme.
  std::string with_scheme(std::string_view scheme) const {
    std::vector<std::string_view> names;
    for (const Node* node : quantizer_->floats().nodes()) {
      if (quantizer_->recipe.precision_of(node).scheme->name == scheme)
        names.push_back(node->name());
    }
    return join(names, " ");
  }

  Model model_;
  Samples calibration_, held_out_, unseen_;
  std::unique_ptr<Quantizer> quantizer_;
};

/// The inputs of `dense`, `conv` and `depthwise` are correlated, as a network's are.
constexpr std::string_view kLayers = R"(
  input x: f32[1, 6, 6, 2]
  wide = CONV_2D(x, random f32[16, 1, 1, 2], random f32[16]) {fused_activation_function: RELU}
  smooth = AVERAGE_POOL_2D(wide) {filter_width: 3, filter_height: 3}
  depthwise = DEPTHWISE_CONV_2D(smooth, random f32[1, 3, 3, 32])
  conv = CONV_2D(depthwise, random f32[8, 3, 3, 16], random f32[8]) {stride_w: 2}
  dense = FULLY_CONNECTED(conv, random f32[5, 8], random f32[5])
  output dense)";

TEST_F(Accuracy, RefinementLowersTheErrorOnOtherSamples) {
  for (const auto& [scheme, share] :
       {std::pair("weights_int4", 0.7), {"int16x8", 0.7}, {"int8", 1.0}}) {
    use(scheme);
    start(kLayers);
    const double before = measured(&Deviation::mae);
    refine(*quantizer_, calibration_);
    EXPECT_LT(measured(&Deviation::mae), share * before) << scheme;
  }
}

TEST_F(Accuracy, RefinementDoesNotDependOnTheThreadCount) {
  use("int8");
  std::vector<std::string> results;
  for (const int threads : {1, 3}) {
    start(kLayers, threads);
    refine(*quantizer_, calibration_);
    const Model model = quantizer_->finish().model;
    results.push_back(join(numbers(run_on_reference(model, unseen_.read(0))[0])));
  }
  EXPECT_EQ(results[0], results[1]);
}

TEST_F(Accuracy, RefinementClipsThePoolsInputForTheSakeOfItsOutput) {
  constexpr std::string_view kText = R"(
    input x: f32[1, 32, 64, 1]
    peaks = EXP(MUL(MUL(x, MUL(x, x)), f32[] {6}))
    pool = AVERAGE_POOL_2D(MUL(peaks, x)) {filter_width: 64, filter_height: 32, padding: VALID}
    output pool)";
  Model model = parse_model(kText);
  replace_global_pools(model);
  EXPECT_THAT(operator_names(model), testing::EndsWith("MUL MEAN"));
  EXPECT_TRUE(compute_the_same(parse_model(kText), model, {.relative = 1e-5}));

  use("int8");
  start(kText);
  refine(*quantizer_, calibration_);
  EXPECT_THAT(reporter_.lines, HasSubstr("of the range of AVERAGE_POOL_2D 'pool'"));
}

/// `shifted` spends its 8 bits on an offset that `back` removes.
constexpr std::string_view kSensitive = R"(
  input x: f32[8, 64]
  first = FULLY_CONNECTED(x, random(-0.2, 0.2) f32[64, 64])
  shifted = ADD(first, f32[] {200})
  back = SUB(shifted, f32[] {200})
  second = FULLY_CONNECTED(back, random(-0.2, 0.2) f32[256, 64])
  third = RELU(second)
  last = FULLY_CONNECTED(third, random f32[64, 256])
  output last)";

TEST_F(Accuracy, AnalysisTellsALayersOwnErrorFromWhatItInherits) {
  const Quantizer& quantizer = start(kSensitive);
  const std::vector<LayerAnalysis> layers = analyze_layers(quantizer, quantizer.finish(), unseen_);
  ASSERT_EQ(layers.size(), 6);
  const LayerAnalysis &back = layers[2], &last = layers[5];
  EXPECT_GT(back.alone, 0.2);
  EXPECT_LT(last.alone, 0.03);
  EXPECT_GT(last.accumulated, 0.2);

  quantizer_->recipe.ranges.at(layers[0].node->output()) = {0, 9};
  EXPECT_NEAR(analyze_layers(quantizer, quantizer.finish(), unseen_)[0].clipped, 0.5, 0.05);
}

TEST_F(Accuracy, BisectionWidensTheSmallestSideThatReachesTheError) {
  bisect(start(kSensitive), calibration_, {});
  EXPECT_EQ(with_scheme("int16"), "first shifted back");
  bisect(start(kSensitive), calibration_, {.wide_side = Bisection::Side::kBack});
  EXPECT_EQ(with_scheme("uint8"), "first");
  bisect(start(kSensitive), calibration_, {.layer_errors = {{{"last", 1}}}});
  EXPECT_EQ(with_scheme("uint8"), "first");
  bisect(start(kSensitive), calibration_, {.error_ratio = 1});
  EXPECT_EQ(with_scheme("int16"), "");
  bisect(start(kSensitive), calibration_, {.error_ratio = 0});
  EXPECT_EQ(with_scheme("uint8"), "");
  EXPECT_THAT([&] { bisect(start(kSensitive), calibration_, {.layer_errors = {{{"other", 1}}}}); },
              FailsWith("names no operator"));
}

TEST_F(Accuracy, PatternsWidenVariancesAndExponentials) {
  constexpr std::string_view kText = R"(
    input x: f32[2, 16] axis = i32[1] {-1}
    centred = SUB(x, MEAN(x, axis) {keep_dims: true})
    square = MUL(centred, centred)
    variance = MEAN(square, axis) {keep_dims: true}
    padded = ADD(variance, f32[] {1e-5})
    root = RSQRT(padded)
    normal = MUL(centred, root)
    below = SUB(normal, REDUCE_MAX(normal, axis) {keep_dims: true})
    power = EXP(below)
    output DIV(power, SUM(power, axis) {keep_dims: true}))";
  widen_patterns(start(kText), {.layer_norm_variance = true});
  EXPECT_EQ(with_scheme("int16"), "square variance padded root");
  widen_patterns(start(kText), {.softmax_sub_exp = true});
  EXPECT_EQ(with_scheme("int16"), "below power");
  EXPECT_GT(measured(&Deviation::cosine), 0.99);
}

TEST_F(Accuracy, ABudgetWidensOnlyWhatItMust) {
  use("int8");
  Budget budget{.min_cosine = 0.5, .precisions = {precision("int8"), precision("float32")}};
  meet_budget(start(kSensitive), budget, calibration_, held_out_);
  EXPECT_THAT(with_scheme("int8"), HasSubstr("second third last"));

  budget.min_cosine = 0.99;
  meet_budget(start(kSensitive), budget, calibration_, held_out_);
  EXPECT_THAT(with_scheme("float32"), HasSubstr("shifted back"));
  EXPECT_THAT(with_scheme("int8"), HasSubstr("second third last"));
  EXPECT_GT(measured(&Deviation::cosine), 0.99);

  budget = {.min_top1_match = 0.8, .precisions = {precision("int8"), precision("int16x8")}};
  meet_budget(start(kSensitive), budget, calibration_, held_out_);
  EXPECT_THAT(with_scheme("int16x8"), HasSubstr("shifted back"));
  EXPECT_EQ(with_scheme("float32"), "");
}

TEST_F(Accuracy, ABudgetThatCannotBeMetSaysHowNearItCame) {
  const Budget budget{.min_cosine = 1, .precisions = {precision("uint8"), precision("int16")}};
  try {
    meet_budget(start(kSensitive), budget, calibration_, held_out_);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kCheckFailed);
    EXPECT_THAT(error.what(),
                HasSubstr("the nearest, with 6 int16 operators, has a least cosine of 0.999"));
  }
}

using Edits = QuantizeTest;

constexpr std::string_view kSmall = R"(
  input x: f32[1, 4, 4, 2]
  conv = CONV_2D(x, random f32[3, 1, 1, 2], random f32[3])
  flat = RESHAPE(conv, i32[2] {1, -1})
  y = TANH(flat)
  output y)";

TEST_F(Edits, FakeQuantizationRoundsAsTheIntegerKernelsDo) {
  use("uint8");
  const Model model = quantized(kSmall), fake = fake_quantize(model);
  EXPECT_EQ(operator_names(fake),
            "QUANTIZE DEQUANTIZE CONV_2D QUANTIZE DEQUANTIZE RESHAPE TANH QUANTIZE DEQUANTIZE");
  EXPECT_EQ(parameters(fake, "conv_FQ_Quantize"), parameters(model, "conv"));
  EXPECT_EQ(named(fake, "conv_FQ_Dequantize").dtype(), DType::kFloat32);
  EXPECT_EQ(fake.main().inputs()[0]->name + fake.main().outputs()[0]->name, "xy");
  for (const std::string_view scheme : {"uint8", "int16", "int8", "weights_int4"}) {
    use(scheme);
    use_float_ports();
    const Model ported = quantized(kSmall), simulation = fake_quantize(ported);
    EXPECT_TRUE(compute_the_same(ported, simulation, {.relative = 1.0 / 64})) << scheme;
    EXPECT_EQ(simulation.main().outputs()[0]->name, "y");
  }
  EXPECT_THAT([] { fake_quantize(parse_model(kSmall)); }, FailsWith("the model is not quantized"));
}

TEST_F(Edits, RequantizationLosesNothing) {
  use("int8");
  const Model model = quantized(kSmall), shifted = requantize_to_uint8(model);
  EXPECT_EQ(shifted.main().inputs()[0]->dtype(), DType::kUInt8);
  EXPECT_EQ(parameters(shifted, "y").affine(), (Affine{1.0F / 128, 128}));
  EXPECT_TRUE(compute_the_same(with_float_ports(model), with_float_ports(shifted)));
  EXPECT_THAT([&] { requantize_to_uint8(shifted); }, FailsWith("no quantized int8 tensor"));
}

TEST_F(Edits, ParametersCanBeForcedAndCopied) {
  Model model = quantized(kSmall);
  force_parameters(model, "conv", {0.125, 3});
  copy_parameters(model, "conv", "flat");
  EXPECT_EQ(parameters(model, "flat").affine(), (Affine{0.125, 3}));
  EXPECT_THAT([&] { force_parameters(model, "none", {}); }, FailsWith("has no tensor 'none'"));
  EXPECT_THAT([&] { force_parameters(model, "y", {1, 256}); },
              FailsWith("cannot hold the zero point"));
  model = parse_model(kSmall);
  EXPECT_THAT([&] { copy_parameters(model, "x", "y"); }, FailsWith("quantize the model first"));
}

}  // namespace
}  // namespace oned
