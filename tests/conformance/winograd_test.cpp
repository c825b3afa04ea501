#include <limits>

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/dispatch.h"
#include "core/runtime/session.h"
#include "tests/conformance/conformance.h"

namespace oned {
namespace {

/// On the table that has no byte products, so that integers take Winograd's method too.
std::string kernel_of(const std::string& text) {
  const Model model = parse_model(text);
  Session session(
      std::make_shared<Program>(model, Backends({{"cpu", make_cpu_backend(cpu::kPortable)}})));
  return session.time_tasks(views_of(random_inputs(model.main())), 1)[0].kernel;
}

using Winograd = Conformance;
INSTANTIATE_TEST_SUITE_P(, Winograd, testing::Values(DType::kFloat32, DType::kInt8, DType::kUInt8),
                         testing::PrintToStringParamName());

TEST_P(Winograd, AgreesOnOddSizesAndChannels) {
  for (const auto& [input, filters] :
       {std::pair<Dims, int64_t>{{1, 15, 14, 24}, 32}, {{2, 7, 12, 35}, 50}, {{1, 6, 6, 48}, 70}}) {
    const Dims weights = {filters, 3, 3, input[3]};
    const std::string text =
        concat("input x: ", type(input), "\ny: ", result(), " = CONV_2D(x, ",
               weights_and_bias(weights, 0, 9 * input[3]),
               ") {padding: ", input[1] == 6 ? "VALID" : "SAME", ", ", activation(), "}\noutput y");
    if (input[1] > 6) EXPECT_TRUE(kernel_of(text).starts_with("winograd")) << text;
    check(text);
  }
}

using WinogradCases = Conformance;

TEST_F(WinogradCases, SpecialFloatsReachOnlyTheOutputsThatReadThem) {
  using Limits = std::numeric_limits<float>;
  const std::string text = R"(
    input x: f32[1, 16, 16, 32]
    output ADD(CONV_2D(x, random(0.001, 0.01) f32[32, 3, 3, 32]), random f32[1, 16, 16, 32]))";
  ASSERT_TRUE(kernel_of(text).starts_with("winograd4"));
  for (const float special :
       {Limits::infinity(), Limits::quiet_NaN(), -Limits::max(), Limits::denorm_min()}) {
    std::vector<float> image(16 * 16 * 32);
    for (float& x : image) x = static_cast<float>(random_.real(-1, 1));
    for (int i = 0; i < 3; ++i) image[between(0, std::ssize(image) - 1)] = special;
    check(text, {Tensor::of<float>({1, 16, 16, 32}, image)});
  }
}

TEST_F(WinogradCases, TheLargestIntegerSumsAreExact) {
  for (const int depth : {32, 128}) {
    const Dims input = {1, 8, 8, depth};
    const std::string text =
        concat("input x: u8", input, " q(1, 0)\ny: u8 q(", depth * 1200,
               ", 255) = CONV_2D(x, random(0, 0) u8[32, 3, 3, ", depth, "] q(1, 128))\noutput y");
    check(text, {random_tensor({DType::kUInt8, Shape(input)}, random_, 255, 255)});
    check(text);
  }
}

TEST_F(WinogradCases, AResidualAndAnEpilogueFollow) {
  const std::string text = R"(
    input x: f32[1, 11, 15, 32]
    output TANH(ADD(CONV_2D(x, random(-0.1, 0.1) f32[32, 3, 3, 32]), RELU(x))))";
  EXPECT_EQ(tasks_on_cpu(text), "RELU CONV_2D+ADD+TANH");
  check_fused(text);
}

TEST_F(WinogradCases, DenormalsOutliveALayer) {
  check("input x: f32[2, 8] output FULLY_CONNECTED(x, random f32[8, 8])");
  const volatile float tiny = std::numeric_limits<float>::denorm_min();
  EXPECT_GT(tiny + tiny, 0);
}

}  // namespace
}  // namespace oned
