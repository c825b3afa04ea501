#include "tests/core/passes/pass_testing.h"

namespace oned {
namespace {

TEST(RemoveRedundantReshape, KeepsTheOuterOne) {
  constexpr std::string_view kPass = "remove_redundant_reshape";
  expect_rewrite(kPass, R"(
    input x: f32[n, 1, 6]
    output RESHAPE(RESHAPE(SQUEEZE(x) {squeeze_dims: [1]}, i32[1] {-1})) {new_shape: [-1, 2, 3]})",
                 "RESHAPE");
  expect_rewrite(kPass, R"(
    input x: f32[2, 3]
    output RESHAPE(RESHAPE(x, i32[1] {6}), ADD(i32[2] {1, 1}, i32[2] {2, 1})))",
                 "ADD RESHAPE");
  expect_rewrite(kPass,
                 "input x: f32[1, 1] output RESHAPE(RESHAPE(x, i32[1] {1})) {new_shape: [0]}",
                 "RESHAPE");
}

TEST(RemoveRedundantReshape, LeavesTheInnerOneToItsOtherUsers) {
  expect_rewrite("remove_redundant_reshape", R"(
    input x: u8[2, 3] q(0.5, 7)
    flat = RESHAPE(x, i32[1] {6})
    output RESHAPE(flat, i32[2] {3, 2})
    output flat)",
                 "RESHAPE RESHAPE");
}

constexpr std::string_view kUnnecessary = "remove_unnecessary_reshape";

TEST(RemoveUnnecessaryReshape, DropsOneThatKeepsTheShape) {
  expect_rewrite(kUnnecessary, "input x: f32[n, 3] output RELU(RESHAPE(x, i32[2] {-1, 3}))",
                 "RELU");
  expect_rewrite(kUnnecessary, "input x: f32[2, 3] output RESHAPE(RELU(x), i32[2] {2, 3})", "RELU");
}

TEST(RemoveUnnecessaryReshape, NeverTakesAnUnknownSizeForOne) {
  expect_no_match(kUnnecessary, "input x: f32[n, 3] output RELU(RESHAPE(x, i32[2] {1, -1}))");
  expect_no_match(kUnnecessary,
                  "input x: f32[2, 3] input s: i32[2] y: f32[2, 3] = RESHAPE(x, s) output RELU(y)");
}

TEST(RemoveUnnecessaryReshape, KeepsOneThatANameOrScaleNeeds) {
  expect_decline(kUnnecessary, "input x: f32[3] output RESHAPE(x, i32[1] {3})",
                 "a graph output would lose its name");
  expect_decline(
      kUnnecessary,
      "input x: u8[3] q(1, 0) y: u8 q(2, 0) = RESHAPE(x, i32[1] {3}) output DEQUANTIZE(y)",
      "the result has another type or scale");
}

TEST(RemoveUnnecessaryReshape, DropsThoseAroundElementwiseOperators) {
  constexpr std::string_view kStart = R"(
    input a: f32[2, 3] input b: f32[2, 3] input c: f32[3, 2]
    flat = i32[1] {6}
    sum = ADD(RESHAPE(a, flat), RESHAPE(b, flat)) )";
  expect_rewrite(kUnnecessary,
                 concat(kStart, "output RESHAPE(MUL(RELU(sum), RESHAPE(a, flat)), i32[2] {2, 3})"),
                 "ADD RELU MUL");
  for (const std::string_view end :
       {"output RESHAPE(sum, i32[2] {3, 2})", "output RESHAPE(sum, i32[2] {2, 3}) output sum",
        "output RESHAPE(SOFTMAX(sum), i32[2] {2, 3})",
        "output RESHAPE(MUL(sum, RESHAPE(c, flat)), i32[2] {2, 3})",
        "output RESHAPE(MUL(sum, random f32[6]), i32[2] {2, 3})"}) {
    expect_no_match(kUnnecessary, concat(kStart, end));
  }
}

TEST(RemoveUnnecessaryReshape, KeepsTheScalesOfElementwiseOperators) {
  constexpr std::string_view kStart = R"(
    input x: f32[2, 3]
    s: i8 q(0.01, 1) = QUANTIZE(RESHAPE(x, i32[1] {6}))
    r: i8 q(0.02, -9) = RELU(s) )";
  expect_rewrite(kUnnecessary, concat(kStart, "output RESHAPE(r, i32[2] {2, 3})"), "QUANTIZE RELU");
  expect_decline(kUnnecessary, concat(kStart, "y: i8 q(1, 0) = RESHAPE(r, i32[2] {2, 3}) output y"),
                 "the reshape changes the scale");
}

constexpr std::string_view kTooUnknown = "a reshape cannot work out the unknown sizes";

TEST(SubstituteSqueeze, AllowsOneUnknownSize) {
  constexpr std::string_view kPass = "substitute_squeeze_to_reshape";
  expect_rewrite(kPass, "input x: f32[1, 3, 1] output SQUEEZE(x)", "RESHAPE");
  expect_rewrite(kPass, "input x: f32[1, 1] output SQUEEZE(x)", "RESHAPE");
  expect_rewrite(kPass, "input x: f32[n, 1, 1] output SQUEEZE(x) {squeeze_dims: [-1]}", "RESHAPE");
  expect_decline(kPass, "input x: f32[n, 1, 3] output SQUEEZE(x)", kTooUnknown);
  expect_decline(kPass, "input x: f32[n, 1, m] output SQUEEZE(x) {squeeze_dims: [1]}", kTooUnknown);
  expect_decline(kPass, "input x: f32[n, 1, 0] output SQUEEZE(x) {squeeze_dims: [1]}", kTooUnknown);
}

TEST(SubstituteTranspose, OnlyWhereAxesOfSizeOneMove) {
  constexpr std::string_view kPass = "substitute_transpose_to_reshape";
  constexpr std::string_view kToNchw = " output TRANSPOSE(x, i32[4] {0, 3, 1, 2})";
  expect_rewrite(kPass, concat("input x: f32[n, 1, 1, 8]", kToNchw), "RESHAPE");
  expect_no_match(kPass, concat("input x: f32[1, h, 1, 8]", kToNchw));
  expect_no_match(kPass, concat("input x: f32[1, 8, 1, 8]", kToNchw));
  expect_decline(kPass, concat("input x: f32[n, 1, 1, c]", kToNchw), kTooUnknown);
}

}  // namespace
}  // namespace oned
