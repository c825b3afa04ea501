#include "tests/core/passes/pass_testing.h"

namespace oned {
namespace {

constexpr std::string_view kPass = "fuse_activation_function";

TEST(FuseActivation, FusesEachClampIntoEachHost) {
  for (const std::string_view host :
       {"ADD(x, x)", "SUB(x, random(-9, 9) f32[2])", "MUL(x, x)",
        "CONV_2D(x, random f32[3, 2, 2, 2])",
        "DEPTHWISE_CONV_2D(x, random f32[1, 2, 2, 2], random f32[2])",
        "FULLY_CONNECTED(x, random f32[3, 2])", "AVERAGE_POOL_2D(x) {filter_width: 2}",
        "MAX_POOL_2D(x) {filter_width: 2}"}) {
    for (const std::string_view clamp : {"RELU", "RELU6", "RELU_N1_TO_1"}) {
      expect_rewrite(kPass,
                     concat("input in: f32[1, h, 4, 2] x = MUL(in, f32[] {20}) output ", clamp, "(",
                            host, ")"),
                     concat("MUL ", host.substr(0, host.find('('))));
    }
  }
}

std::string clamped_twice(std::string_view fused, std::string_view clamp) {
  return concat("input x: f32[64] output ", clamp,
                "(MUL(x, f32[] {20}) {fused_activation_function: ", fused, "})");
}

TEST(FuseActivation, KeepsTheNarrowerOfTwoClamps) {
  expect_rewrite(kPass, clamped_twice("RELU", "RELU"), "MUL");
  expect_rewrite(kPass, clamped_twice("RELU", "RELU6"), "MUL");
  expect_rewrite(kPass, clamped_twice("RELU6", "RELU"), "MUL");
  expect_decline(kPass, clamped_twice("RELU_N1_TO_1", "RELU"),
                 "no one activation does what the two do");
  expect_decline(kPass, clamped_twice("TANH", "RELU"), "no one activation does what the two do");
}

TEST(FuseActivation, FusesQuantizedOperatorsOnOneScale) {
  constexpr std::string_view kSum = "input x: i8[64] q(0.1, 3) s: i8[64] q(0.2, -5) = ADD(x, x) ";
  expect_rewrite(kPass, concat(kSum, "y: i8[64] q(0.2, -5) = RELU6(s) output y"), "ADD");
  expect_decline(kPass, concat(kSum, "y: i8[64] q(0.1, -128) = RELU6(s) output y"),
                 "the clamp also changes the scale");
}

TEST(FuseActivation, LeavesWhatItWouldBreak) {
  expect_decline(kPass, "input x: f32[4] s = ADD(x, x) output RELU(s) output s",
                 "the unclamped result is needed too");
  expect_decline(kPass, "input x: i32[4] output RELU(ADD(x, x))",
                 "the values are neither float32 nor quantized");
  expect_no_match(kPass, "input x: f32[4] output RELU(CONCATENATION(x, x))");
  expect_no_match(kPass, "input x: f32[4] variable v: f32[4] output RELU(ADD(x, v))");
}

}  // namespace
}  // namespace oned
