#include "core/quantize/calibration.h"

#include <limits>

#include "tests/core/quantize/quantize_testing.h"

namespace oned {
namespace {

using Limits = std::numeric_limits<float>;
using testing::ElementsAre;
using testing::Pair;

constexpr FloatRange kOneToFive[] = {{-1, 1}, {-2, 2}, {-3, 3}, {-4, 4}, {-5, 5}};

TEST(Percentiles, InterpolateBetweenTheSamplesExtremes) {
  EXPECT_FLOAT_EQ(Percentiles()(kOneToFive).max, 4.96);
  EXPECT_FLOAT_EQ(Percentiles()(kOneToFive).min, -4.96);
  EXPECT_EQ((Percentiles{0, 100})(kOneToFive).max, 5);
  EXPECT_EQ((Percentiles{0, 100})(kOneToFive).min, -5);
  EXPECT_EQ((Percentiles{50, 50})({kOneToFive, 1}).max, 1);
}

TEST(MovingAverage, TakesEachBatchsWidestRange) {
  EXPECT_FLOAT_EQ((MovingAverage{2, 0.1})(kOneToFive).max, 2.48);
  EXPECT_FLOAT_EQ((MovingAverage{2, 0.1})(kOneToFive).min, -2.48);
  EXPECT_EQ(MovingAverage()(kOneToFive).max, 5);
}

std::vector<std::pair<float, float>> ranges(std::string_view text, const Samples& samples,
                                            const RangeMode& mode = Percentiles{0, 100},
                                            int threads = 1) {
  Reporter silent;
  const Model model = parse_model(text);
  std::vector<std::pair<float, float>> pairs;
  for (const std::optional<Record>& record : calibrate(
           model, float_activations(model), samples, mode, {{reference_only(), threads}, silent})) {
    if (record) pairs.emplace_back(record->range.min, record->range.max);
  }
  return pairs;
}

constexpr std::string_view kSquare = "input x: f32[n] y = MUL(x, x) output y";

TEST(Calibrate, RecordsInputsAndResultsOverSamplesOfAnySize) {
  EXPECT_THAT(ranges(kSquare, vectors({{-3, 1}, {2, 2, 2}})), ElementsAre(Pair(-3, 2), Pair(1, 9)));
}

TEST(Calibrate, IgnoresTheLowestFloat) {
  EXPECT_THAT(ranges("input x: f32[3] output x", vectors({{Limits::lowest(), 1, 2}})),
              ElementsAre(Pair(1, 2)));
}

TEST(Calibrate, DoesNotDependOnTheThreadCount) {
  constexpr std::string_view kText =
      "input x: f32[1, 9, 9, 8] output RELU(CONV_2D(x, random f32[8, 3, 3, 8]))";
  const Samples samples = seeded_samples(parse_model(kText), 40);
  EXPECT_EQ(ranges(kText, samples, MovingAverage{3, 0.5}, 1),
            ranges(kText, samples, MovingAverage{3, 0.5}, 4));
}

TEST(Calibrate, FindsExtremesAndNanAtAnyPlace) {
  for (size_t place = 0; place < 37; ++place) {
    std::vector<float> elements(37, 1);
    elements[place] = -2;
    EXPECT_THAT(ranges(kSquare, vectors({elements})), ElementsAre(Pair(-2, 1), Pair(1, 4)));
    elements[place] = Limits::quiet_NaN();
    EXPECT_THAT([&] { ranges(kSquare, vectors({elements})); }, FailsWith("'x' holds NaN"));
  }
}

TEST(Calibrate, CarriesVariablesOnlyThroughAStream) {
  constexpr std::string_view kSums = R"(
    input x: f32[1, 1] variable h: f32[1, 1]
    output RNN(x, f32[1, 1] {1}, f32[1, 1] {1}, f32[1] {0}, h))";
  const auto step = [](float x) { return std::vector{Tensor::of<float>({1, 1}, {x})}; };
  Samples samples = samples_of({step(1), step(2), step(3)});
  EXPECT_THAT(ranges(kSums, samples).back(), Pair(1, 3));
  samples.is_stream = true;
  EXPECT_THAT(ranges(kSums, samples, Percentiles{0, 100}, 2).back(), Pair(1, 6));
}

TEST(Calibrate, FeedsOutputsBack) {
  constexpr std::string_view kSums = "input sum: f32[1] input x: f32[1] output ADD(sum, x)";
  Reporter silent;
  const Samples samples = with_feedback(vectors({{1}, {2}, {3}}), parse_model(kSums), {{0, 0}},
                                        {{reference_only()}, silent});
  EXPECT_THAT(ranges(kSums, samples), ElementsAre(Pair(0, 3), Pair(1, 3), Pair(1, 6)));
}

TEST(Calibrate, ShowsProgress) {
  RecordingReporter reporter;
  calibrate(parse_model(kSquare), {}, vectors({{1}, {2}, {3}}), {},
            {{reference_only(), 2}, reporter});
  EXPECT_EQ(reporter.steps, "1/3 2/3 3/3 ");
}

TEST(Calibrate, NamesTheFirstSampleAndTensorThatAreNotFinite) {
  const Samples samples = vectors({{1}, {Limits::quiet_NaN()}, {1e30F}, {1e30F}});
  EXPECT_THAT([&] { ranges(kSquare, samples, {}, 4); }, FailsWith("sample 1: 'x' holds NaN"));
  EXPECT_THAT([&] { ranges(kSquare, vectors({{1e30F}})); },
              FailsWith("sample 0: 'y' holds infinity"));
}

TEST(Calibrate, RefusesSamplesThatDoNotFit) {
  const auto on = [](const std::vector<std::vector<Tensor>>& samples) {
    return [=] { ranges("input x: f32[1] output x", samples_of(samples)); };
  };
  const Tensor good = Tensor::of<float>({1}, {1});
  EXPECT_THAT(on({}), FailsWith("has no samples"));
  EXPECT_THAT(on({{good}, {good, good}}),
              FailsWith("sample 1: it has 2 tensors, but the model has 1"));
  EXPECT_THAT(on({{Tensor::of<double>({1}, {1})}}),
              FailsWith("sample 0: input 0 'x' takes float32[1], but the sample has float64[1]"));
  EXPECT_THAT(on({{Tensor::of<float>({1, 1}, {1})}}), FailsWith("the sample has float32[1, 1]"));
}

TEST(RandomSamples, AreSeededAndSpanOnesRange) {
  constexpr std::string_view kText =
      "input x: f32[n, 999] input i: i32[2] input b: bool[2] output x";
  const Samples samples = random_samples(parse_model(kText).main());
  EXPECT_EQ(samples.names.size(), 3);
  EXPECT_EQ(samples.read(1)[0].data, samples.read(1)[0].data);
  EXPECT_NE(samples.read(1)[0].data, samples.read(2)[0].data);
  EXPECT_THAT(ranges(kText, samples),
              ElementsAre(Pair(testing::FloatNear(-5, 0.05), testing::FloatNear(5, 0.05))));
}

}  // namespace
}  // namespace oned
