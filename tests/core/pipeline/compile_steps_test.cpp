// The optimize and quantize steps.

#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/options/validation.h"
#include "tests/core/pipeline/step_fixture.h"

namespace oned {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CompileSteps : public StepTest {
 protected:
  /// Fills in the command's defaults, as the daemon does.
  Model compile(const std::string& command, const Model& model, const Options& options,
                const std::vector<InputFile>& data = {}) {
    const Inputs inputs = {{"input_path", {model_file(model)}}, {"input_data", data}};
    const auto outputs = run(command, inputs, complete_options(*find_command(command), options));
    return read_model(map_file(outputs / "output_path"));
  }

  /// A list of samples of one float each.
  std::vector<InputFile> list_of(const std::vector<float>& values) {
    std::vector<InputFile> files;
    std::string lines;
    for (const float value : values) {
      files.push_back(file(concat(value), Bytes::of(std::vector{value})));
      files.back().label = concat(value);
      lines += concat(value, '\n');
    }
    files.insert(files.begin(), file("list.txt", Bytes::of(lines)));
    return files;
  }
};

constexpr std::string_view kBlock = R"(
  input x: f32[1, 4, 4, 3]
  dead = RELU(x)
  y = CONV_2D(x, random f32[4, 3, 3, 3], random f32[4])
  output MAX_POOL_2D(RELU(MUL(y, random f32[4]))) {filter_width: 2})";

TEST_F(CompileSteps, OptimizeRunsTheChosenPasses) {
  const Model model = parse_model(kBlock);
  EXPECT_EQ(operator_names(compile("optimize", model, {})), "CONV_2D MUL RELU MAX_POOL_2D");
  EXPECT_EQ(operator_names(compile("optimize", model, {{"fuse_mul_with_conv", ""}})),
            "CONV_2D RELU MAX_POOL_2D");
  const Model optimized = compile("optimize", model, {{"auto", ""}});
  EXPECT_EQ(operator_names(optimized), "CONV_2D MAX_POOL_2D");
  EXPECT_TRUE(compute_the_same(model, optimized, {.relative = 1e-5}));
}

TEST_F(CompileSteps, QuantizeWithoutDataWarnsAndTakesOnesDefaults) {
  const Model model = compile("quantize", parse_model(kBlock), {});
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("unfit for judging accuracy")));
  EXPECT_EQ(model.main().inputs()[0]->dtype(), DType::kUInt8);
  EXPECT_FALSE(model.main().nodes().front().input(1)->type.quantization.is_per_channel());
}

TEST_F(CompileSteps, QuantizeAppliesItsOptions) {
  const Model model = compile("quantize", parse_model(kBlock),
                              {{"granularity", "channel"},
                               {"TF-style_maxpool", ""},
                               {"input_type", "int8"},
                               {"output_type", " float32"}});
  ASSERT_EQ(operator_names(model), "QUANTIZE CONV_2D MUL RELU MAX_POOL_2D DEQUANTIZE");
  EXPECT_EQ(model.main().inputs()[0]->dtype(), DType::kInt8);
  EXPECT_TRUE(
      std::next(model.main().nodes().begin())->input(1)->type.quantization.is_per_channel());
  const Node& pool = *model.main().nodes().back().input(0)->producer();
  EXPECT_EQ(pool.input(0)->type.quantization, pool.output()->type.quantization);
  EXPECT_THAT([&] { compile("quantize", parse_model(kBlock), {{"input_type", "uint8,flaot"}}); },
              FailsWith("--input_type: there is no type 'flaot'"));
}

TEST_F(CompileSteps, QuantizeCombinesRangesAsAsked) {
  const auto range_with = [&](Options options) {
    options.set("input_data_format", "list");
    options.set("save_min_max", "");
    const Model model = compile("quantize", parse_model("input x: f32[1] output RELU(x)"), options,
                                list_of({1, 2, 3, 4, 5}));
    const Quantization& saved = model.main().inputs()[0]->type.quantization;
    return concat(saved.min.at(0), " to ", saved.max.at(0));
  };
  EXPECT_EQ(range_with({}), "1.04 to 4.96");
  EXPECT_EQ(range_with({{"min_percentile", "25"}, {"max_percentile", "50"}}), "2 to 3");
  EXPECT_EQ(
      range_with(
          {{"mode", "moving_average"}, {"moving_avg_batch", "2"}, {"moving_avg_const", "0.5"}}),
      "3.5 to 4");
}

}  // namespace
}  // namespace oned
