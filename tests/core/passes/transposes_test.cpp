#include "tests/core/passes/pass_testing.h"

namespace oned {
namespace {

constexpr std::string_view kRedundant = "remove_redundant_transpose";
constexpr std::string_view kUnnecessary = "remove_unnecessary_transpose";

TEST(RemoveRedundantTranspose, ComposesInTheRightOrder) {
  expect_rewrite(kRedundant, R"(
    input x: f32[3, 3, 3]
    output TRANSPOSE(TRANSPOSE(x, i32[3] {1, 0, 2}), i64[3] {0, -1, 1}))",
                 "TRANSPOSE");
}

TEST(RemoveRedundantTranspose, CancelsInverses) {
  constexpr std::string_view kStart = R"(
    input x: f32[n, 2, 3]
    there = TRANSPOSE(x, i32[3] {1, 2, 0})
    back = TRANSPOSE(there, i32[3] {2, 0, 1}) )";
  expect_rewrite(kRedundant, concat(kStart, "output RELU(back)"), "RELU");
  expect_rewrite(kRedundant, concat(kStart, "output RELU(back) output there"), "TRANSPOSE RELU");
  // An input and an output need an operator between them.
  expect_rewrite(kRedundant, concat(kStart, "output back"), "TRANSPOSE");
}

TEST(RemoveRedundantTranspose, NeedsConstantPermutations) {
  expect_decline(
      kRedundant,
      "input x: f32[2, 3] input p: i32[2] output TRANSPOSE(TRANSPOSE(x, p), i32[2] {1, 0})",
      "a permutation is not constant");
}

TEST(RemoveUnnecessaryTranspose, DropsTheIdentity) {
  expect_rewrite(kUnnecessary, "input x: f32[n, m] output RELU(TRANSPOSE(x, i32[2] {0, 1}))",
                 "RELU");
  expect_no_match(kUnnecessary, "input x: f32[3, 3] output RELU(TRANSPOSE(x, i32[2] {1, 0}))");
}

/// NHWC to NCHW, a reshape, and `last`.
std::string around_reshape(std::string_view shape, std::string_view sizes, std::string_view last) {
  return concat("input p: i32[3] input x: f32", shape,
                " output TRANSPOSE(RESHAPE(TRANSPOSE(x, i32[4] {0, 3, 1, 2}), ", sizes, "), ", last,
                ")");
}

TEST(RemoveUnnecessaryTranspose, DropsAPairAroundAReshape) {
  expect_rewrite(kUnnecessary,
                 around_reshape("[2, 4, 4, 4]", "i32[3] {2, 4, 16}", "i32[3] {0, 2, 1}"),
                 "RESHAPE");
  expect_rewrite(kUnnecessary,
                 around_reshape("[1, 3, 4, 6]", "i32[4] {2, 3, 2, 6}", "i32[4] {2, 3, 0, 1}"),
                 "RESHAPE");
}

TEST(RemoveUnnecessaryTranspose, KeepsAPairThatMovesElements) {
  constexpr std::string_view kMoves = "the elements end in another order";
  expect_decline(kUnnecessary,
                 around_reshape("[2, 4, 4, 4]", "i32[3] {2, 16, 4}", "i32[3] {0, 2, 1}"), kMoves);
  expect_decline(kUnnecessary, around_reshape("[1, 3, 1, 2]", "i32[2] {3, 2}", "i32[2] {1, 0}"),
                 kMoves);
  expect_decline(kUnnecessary,
                 around_reshape("[n, 4, 4, 4]", "i32[3] {-1, 4, 16}", "i32[3] {0, 2, 1}"),
                 "a size is unknown");
  expect_decline(kUnnecessary, around_reshape("[2, 4, 4, 4]", "i32[3] {2, 4, 16}", "p"),
                 "a permutation is not constant");
}

}  // namespace
}  // namespace oned
