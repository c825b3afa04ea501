// Verified builds, the optimizer's reports, origin tables, and comparing models.

#include "core/pipeline/optimize_step.h"

#include "backends/builtin.h"
#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/formats/npy.h"
#include "core/formats/origins.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/options/validation.h"
#include "core/passes/registry.h"
#include "core/rewrite/rewriter.h"
#include "tests/core/pipeline/step_fixture.h"

namespace oned {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kBlocks = R"(
  input x: f32[n, 4, 4, 3]
  a = CONV_2D(x, random f32[3, 1, 1, 3])  a1 = MUL(a, random f32[3])  a2 = RELU(a1)
  b = SUB(TANH(a2), f32[] {0.5})
  c = FAKE_QUANT(LOGISTIC(b)) {min: 0, max: 1, num_bits: 4}
  faulty = SUB(f32[] {0.25}, TANH(c))
  d = CONV_2D(faulty, random f32[3, 1, 1, 3])  y = ADD(d, random f32[3])
  output y)";

/// Right for x - c, and wrong for c - x.
Outcome negate_constant(Rewriter& rw, Op<Sub> sub) {
  const auto [x, constant] = computed_and_constant(sub.node());
  return x ? rw.replace(Add{}, {x, rw.add(Mul{}, {constant, rw.scalar(-1.F)})}) : kNoMatch;
}

int64_t swap_tanh(Model& model) {
  for (Node* node : model.main().node_list()) {
    if (!node->as<Tanh>()) continue;
    node->op = Logistic{};
    return 1;
  }
  return 0;
}

class Optimize : public StepTest {
 protected:
  Model optimized(const Model& model, const Options& options, const char* command = "optimize") {
    outputs_ = run(command, {{"input_path", {model_file(model)}}}, options);
    return read_model(map_file(outputs_ / "output_path"));
  }

  /// Hides `wrong` among the passes of --auto and one that alters values. Returns the message.
  std::string verify_with(const Pass& wrong) {
    constexpr std::string_view kAltering[] = {"remove_fakequant"};
    std::vector<Pass> passes = select_passes(kAltering, true);
    passes.insert(passes.begin() + std::ssize(passes) / 2, wrong);
    outputs_ = folder_.path();
    const Step step{"optimize",
                    {{"verify", ""}},
                    {{"input_path", {model_file(parse_model(kBlocks))}}},
                    outputs_};
    try {
      oned::Reporter silent;
      optimize_with(passes, step, builtin_backends(), silent);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kCheckFailed);
      return error.what();
    }
    return "";
  }

  TemporaryFolder folder_;
  std::filesystem::path outputs_;
};

TEST_F(Optimize, VerifyNamesAWrongRuleAndSavesASmallReproducer) {
  EXPECT_THAT(verify_with(pass<negate_constant>("hidden")),
              testing::StartsWith("hidden at SUB 'faulty' broke the model"));
  EXPECT_FALSE(exists(outputs_ / "output_path"));
  const Model before = read_model(map_file(outputs_ / "debug_dir/before.circle"));
  const Model after = read_model(map_file(outputs_ / "debug_dir/after.circle"));
  const Tensor input = read_npy(map_file(outputs_ / "debug_dir/input_0.npy"));
  EXPECT_EQ(operator_names(before), "SUB");
  EXPECT_FALSE(tensors_match(run_on_reference(before, {input})[0],
                             run_on_reference(after, {input})[0], {0.01}));
}

TEST_F(Optimize, VerifyNamesAWrongPassOnTheWholeModel) {
  EXPECT_THAT(verify_with(model_pass("hidden", swap_tanh)), testing::StartsWith("hidden at TANH"));
}

TEST_F(Optimize, VerifyAcceptsSoundPassesAndThoseThatAlterOnPurpose) {
  const Model result =
      optimized(parse_model(kBlocks), {{"auto", ""}, {"remove_fakequant", ""}, {"verify", ""}});
  EXPECT_EQ(operator_names(result), "CONV_2D TANH SUB LOGISTIC TANH SUB CONV_2D");
  EXPECT_FALSE(exists(outputs_ / "debug_dir"));
  EXPECT_THAT(warnings_, testing::IsEmpty());
}

TEST_F(Optimize, VerifyTellsAmplifiedRoundingFromAFault) {
  optimized(parse_model(R"(
    input x: f32[64]
    y = MUL(MUL(x, f32[] {0.3}), f32[] {0.7})
    output SIN(MUL(TANH(y), f32[] {1e6})))"),
            {{"auto", ""}, {"verify", ""}});
  EXPECT_THAT(warnings_,
              ElementsAre(HasSubstr("amplifies the rounding of 'fuse_mul_with_mul at MUL 'y'")));
}

TEST_F(Optimize, VerifyFindsSeededIndicesThatFitOrAsksForFiles) {
  optimized(parse_model("input i: i64[n, t] output GATHER(random f32[2, 3], i)"), {{"verify", ""}});
  const InputFile model = model_file(parse_model("input x: f32[n] output RESHAPE(x, i32[1] {7})"));
  EXPECT_THAT(running("optimize", {{"input_path", {model}}}, {{"verify", ""}}),
              FailsWith("cannot verify: the model does not run on seeded data"));
  const InputFile data = tensor_file("x.npy", Tensor::of({7}, std::vector<float>(7)));
  EXPECT_TRUE(
      exists(run("optimize", {{"input_path", {model}}, {"verify_input", {data}}}) / "output_path"));
}

TEST_F(Optimize, ExplainsDumpsAndSkips) {
  const Model model = parse_model(R"(
    input x: f32[1, 2, 2, 3]
    a = CONV_2D(x, random f32[3, 1, 1, 3])  b = MUL(a, random f32[2, 1])
    c = RELU(MUL(CONV_2D(b, random f32[3, 1, 1, 3]), random f32[3]))  output c)");
  optimized(
      model,
      {{"auto", ""}, {"explain", "fuse_mul_with_conv"}, {"dump_after", "fuse_mul_with_conv"}});
  EXPECT_EQ(
      printed_,
      "fuse_mul_with_conv fired 1 time\n  it leaves MUL 'b': the constant is not per channel\n");
  EXPECT_THAT(std::string(map_file(outputs_ / "debug_dir/fuse_mul_with_conv.txt").text()),
              HasSubstr("= RELU("));

  const Model result = optimized(
      model, {{"auto", ""}, {"skip", "fuse_mul_with_conv"}, {"explain", "fuse_mul_with_conv"}});
  EXPECT_EQ(operator_names(result), "CONV_2D MUL CONV_2D MUL");
  EXPECT_THAT(printed_, HasSubstr("is not chosen, and would fire 1 time"));
}

TEST_F(Optimize, ChangesOutputs) {
  const Model model = parse_model(kBlocks);
  EXPECT_EQ(operator_names(optimized(model, {{"change_outputs", " a1"}})), "CONV_2D MUL");
  EXPECT_THAT([&] { optimized(model, {{"change_outputs", "a,b"}}); },
              FailsWith("model's 1 outputs, but has 2"));
  EXPECT_THAT([&] { optimized(model, {{"change_outputs", "fauly"}}); },
              FailsWith("did you mean 'faulty'"));
}

TEST_F(Optimize, OriginTablesFollowFusionsAndLaterSteps) {
  const auto table = [](const Model& model, std::string_view name) {
    return Bytes::copy_of(std::ranges::find(model.metadata, name, &Metadata::name)->data.span());
  };
  Model model = parse_model(R"(
    input x: f32[1, 2, 2, 3]
    c = CONV_2D(x, random f32[3, 1, 1, 3])  m = MUL(c, random f32[3])  r = RELU(m)  p = MAX_POOL_2D(r)
    output p)");
  model = optimized(model, {{"generate_profile_data", ""}, {"fuse_mul_with_conv", ""}});
  EXPECT_THAT(table(model, kOperatorTable).as<uint32_t>(),
              ElementsAre(3, 0, 2, 0, 1, 1, 1, 2, 2, 1, 3));
  model = optimized(model, {{"auto", ""}});
  const Options int8 = {{"quantized_dtype", "int8"}, {"input_type", "float32"}};
  model = optimized(model, complete_options(*find_command("quantize"), int8), "quantize");
  EXPECT_EQ(operator_names(model), "QUANTIZE CONV_2D MAX_POOL_2D");
  EXPECT_THAT(table(model, kOperatorTable).as<uint32_t>(),
              ElementsAre(3, 0, 3, 0, 1, 2, 1, 3, 0, 1, 2, 2, 1, 3));
  EXPECT_EQ(table(model, kSourceTable).text().substr(0, 14),
            std::string_view("\4\0\0\0\0\0\0\0\2\0\0\0c\0", 14));
}

TEST_F(Optimize, CompareShowsEachOutputAndWhereTheModelsPart) {
  const auto with = [&](std::string_view middle, std::string_view outputs) {
    return model_file(parse_model(concat("input x: f32[2] a = ABS(x) b = ADD(a, f32[] {", middle,
                                         "}) y = NEG(b) ", outputs)));
  };
  const Inputs inputs = {{"model", {with("1", "output a output y")}},
                         {"other", {with("2", "output y output a")}},
                         {"input", {tensor_file("x.npy", Tensor::of<float>({2}, {-3, 0}))}}};
  run("compare", inputs, {{"backends", "auto"}});
  EXPECT_EQ(printed_,
            "output  max error  mean error  relative    cosine\n"
            "a               0           0         0  1.000000\n"
            "y               1           1      0.25  0.990830\n"
            "they first part at ADD 'b', by 0.25 of its magnitude\n");
  EXPECT_THAT(running("compare", inputs, {{"backends", "auto"}, {"tolerance", "0.2"}}),
              FailsWith("off by 0.25"));
}

TEST_F(Optimize, CompareTakesTwoBackendsOrAQuantizedTwin) {
  const InputFile real = model_file(parse_model("input x: f32[50] output TANH(x)"));
  run("compare", {{"model", {real}}}, {{"backends", "reference,cpu"}, {"tolerance", "1e-5"}});
  EXPECT_THAT(running("compare", {{"model", {real}}}, {{"backends", "cpu"}}),
              FailsWith("or two backends"));
  const Inputs twins = {
      {"model", {real}},
      {"other",
       {model_file(
           parse_model("input x: i8[50] q(0.008, 0) y: i8 q(0.008, 0) = TANH(x) output y"))}}};
  run("compare", twins, {{"backends", "auto"}, {"tolerance", "0.02"}});
  EXPECT_THAT(running("compare", twins, {{"backends", "auto"}, {"tolerance", "0.001"}}),
              FailsWith("off by"));
}

}  // namespace
}  // namespace oned
