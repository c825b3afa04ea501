#include "core/passes/registry.h"
#include "core/rewrite/driver.h"
#include "tests/core/passes/pass_testing.h"

namespace oned {
namespace {

std::string plus_input(std::string_view constant) {
  return concat("input x: f32[1] output ADD(x, ", constant, ")");
}

TEST(FoldOperator, EachOfOnesPassesFoldsItsOwnOperatorOnly) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"fold_dequantize", "DEQUANTIZE(random i8[2, 300] q([0.5, 0.25], [1, -2], 0))"},
      {"fold_dequantize", "DEQUANTIZE(random f16[600])"},
      {"fold_dwconv", "DEPTHWISE_CONV_2D(random f32[1, 4, 4, 2], random f32[1, 3, 3, 4], _)"},
      {"fold_fully_connected",
       "FULLY_CONNECTED(random f32[2, 3], random f32[4, 3], random f32[4])"},
      {"fold_mul", "MUL(random f32[40, 1], random f32[40])"},
      {"fold_reshape", "RESHAPE(random f32[6], i32[2] {-1, 2})"},
      {"fold_squeeze", "SQUEEZE(random f32[1, 6, 1])"},
  };
  for (const auto& [pass, constant] : cases) {
    expect_rewrite(pass, plus_input(constant), "ADD");
    expect_no_match(pass, plus_input("RELU(random f32[3])"));
  }
}

TEST(FoldDequantize, LeavesTheQuantizedConstantToItsOtherUsers) {
  expect_rewrite("fold_dequantize", R"(
    input x: u8[4] q(0.5, 3)
    c = random u8[4] q(0.5, 3)
    y: u8[4] q(1, 0) = ADD(x, c)
    output y
    output DEQUANTIZE(c))",
                 "ADD");
}

TEST(FoldConstants, FoldsChainsAndConstantOutputs) {
  expect_rewrite("fold_constants", R"(
    input x: f32[n, 20]
    w = TRANSPOSE(CONCATENATION(random f32[10, 30], random f32[10, 30]), i32[2] {1, 0})
    output FULLY_CONNECTED(x, w)
    output MEAN(random f32[3, 4], i32[1] {0}))",
                 "FULLY_CONNECTED");
}

TEST(FoldConstants, NeverMakesTheModelMuchLarger) {
  for (const std::string_view constant :
       {"DEQUANTIZE(random f16[600])", "MUL(random f32[40, 1], random f32[40])",
        "PAD(random f32[1], i32[1, 2] {500, 500})"}) {
    expect_decline("fold_constants", plus_input(constant), "the model would grow");
  }
  expect_decline("fold_constants", R"(
    input x: f32[20, 20]
    shared = random f32[20, 20]
    output ADD(ADD(x, shared), TRANSPOSE(shared, i32[2] {1, 0})))",
                 "the model would grow");
}

TEST(FoldConstants, LeavesWhatHasNoKernelOrReadsState) {
  expect_no_match("fold_constants", "output RELU(random u32[3])");
  expect_no_match("fold_constants", "variable v: f32[3] output RELU(v)");
}

TEST(FoldDensify, ExpandsASparseConstant) {
  Model model =
      parse_model("input x: f32[2, 3] w = f32[2, 3] {0, 0, 0, 0, 0, 0} output ADD(x, DENSIFY(w))");
  Value& sparse = *model.main().nodes().front().input(0);
  sparse.data = Bytes::of(std::vector<float>{5, 7});
  sparse.sparsity =
      std::make_shared<Sparsity>(Sparsity{{0, 1}, {}, {{false, 2}, {true, 0, {0, 1, 2}, {2, 0}}}});
  constexpr std::string_view kPass[] = {"fold_densify"};
  apply_passes(model, select_passes(kPass));
  EXPECT_TRUE(compute_the_same(
      parse_model("input x: f32[2, 3] output ADD(x, f32[2, 3] {0, 0, 5, 7, 0, 0})"), model));
  EXPECT_EQ(operator_names(model), "ADD");
}

}  // namespace
}  // namespace oned
