#include "core/passes/layout.h"

#include "core/ir/verifier.h"
#include "tests/support/models.h"

namespace oned {
namespace {

constexpr std::string_view kStart =
    "input image: f32[2, 4, 6, 8] x = TRANSPOSE(image, i32[4] {0, 3, 1, 2}) ";

Model settled(const std::string& text) {
  const Model before = parse_model(text);
  Model after = before.clone();
  settle_layout(after);
  verify(after);
  EXPECT_TRUE(compute_the_same(before, after, {.relative = 1e-6})) << text;
  for (size_t i = 0; i < before.main().outputs().size(); ++i)
    EXPECT_EQ(before.main().outputs()[i]->name, after.main().outputs()[i]->name);
  return after;
}

int64_t transposes_in(const Model& model) {
  return std::ranges::count_if(model.main().nodes(),
                               [](const Node& node) { return node.op.name() == "TRANSPOSE"; });
}

TEST(Layout, TransposesCancelThroughEachKindOfOperator) {
  for (const std::string_view middle : {
           "y = RELU(x)",
           "y = SUB(f32[8, 1, 1] {1, 2, 3, 4, 5, 6, 7, 8}, x)",
           "y = MUL(x, MEAN(x, i32[2] {-1, 2}) {keep_dims: 1})",
           "y = SELECT_V2(LESS(x, f32[] {0}), x, NEG(x))",
           "y = CONCATENATION(x, TANH(x)) {axis: 1}",
           "y = PAD(x, i32[4, 2] {0, 0, 1, 2, 3, 0, 0, 1})",
           "y = MIRROR_PAD(x, i32[4, 2] {0, 0, 0, 0, 2, 0, 0, 1})",
           "y = SLICE(x, i32[4] {0, 1, 2, 3}, i32[4] {2, 5, 2, 3})",
           ("y = STRIDED_SLICE(x, i32[4] {1, 1, 1, 1}, i32[4] {2, 7, 3, 5}, i32[4] {1, 2, 1, 1}) "
            "{begin_mask: 5, end_mask: 8}"),
           "y = TILE(x, i32[4] {1, 2, 1, 3})",
           "y = GATHER(x, i32[3] {3, 0, 1}) {axis: 2}",
           ("y = RESHAPE(TRANSPOSE(RESHAPE(x, i32[5] {2, 2, 4, 4, 6}), i32[5] {0, 2, 1, 3, 4}), "
            "i32[4] {2, 8, 4, 6})"),
           "y = CUMSUM(x, i32[] {1})",
           "y = REVERSE_V2(x, i32[1] {3})",
           "a: f32, b: f32 = SPLIT(i32[] {1}, x) {num_splits: 2} y = SUB(a, b)",
           "y = BROADCAST_TO(SUM(x, i32[1] {2}) {keep_dims: 1}, SHAPE(x))",
       }) {
    const std::string text =
        concat(kStart, middle, " output ABS(TRANSPOSE(y, i32[4] {0, 2, 3, 1}))");
    EXPECT_EQ(transposes_in(settled(text)), 0) << middle;
  }
}

TEST(Layout, AReductionThatDropsAxesKeepsTheOthersInOrder) {
  for (const std::string_view axes : {"i32[1] {0}", "i32[1] {2}", "i32[1] {3}", "i32[2] {0, 2}"}) {
    const Model model = settled(concat(kStart, "output SUM(x, ", axes, ")"));
    EXPECT_EQ(operator_names(model), "SUM TRANSPOSE") << axes;
  }
  EXPECT_EQ(operator_names(settled(concat(kStart, "output MEAN(x, i32[2] {2, 3})"))), "MEAN");
  EXPECT_EQ(operator_names(settled(concat(kStart, "output ARG_MAX(x, i32[] {1})"))), "ARG_MAX");
}

TEST(Layout, TheTransposeLiesWhereTheTensorIsSmallest) {
  EXPECT_EQ(operator_names(settled(concat(kStart, "output TILE(x, i32[4] {1, 1, 2, 2})"))),
            "TRANSPOSE TILE");
  EXPECT_EQ(operator_names(settled(
                concat(kStart, "output SLICE(x, i32[4] {0, 0, 0, 0}, i32[4] {2, 2, 2, 2})"))),
            "SLICE TRANSPOSE");
  EXPECT_EQ(transposes_in(settled(concat(kStart, "output RELU(x) output TANH(x)"))), 1);
}

TEST(Layout, HoldsInOtherRanksAndForUnknownSizes) {
  EXPECT_EQ(operator_names(settled(R"(
    input x: f32[n, t, 3] input gain: f32[t]
    y = MUL(TRANSPOSE(x, i32[3] {0, 2, 1}), gain)
    output ABS(TRANSPOSE(y, i32[3] {0, 2, 1})))"))
                .find("TRANSPOSE"),
            std::string::npos);
}

TEST(Layout, PortsKeepTheirNamesWithTheChannelsLast) {
  Model model =
      parse_model("input x: f32[2, 8, 4, 6] y = SUM(x, i32[1] {1}) {keep_dims: 1} output y");
  inputs_to_nhwc(model);
  outputs_to_nhwc(model);
  verify(model);
  EXPECT_EQ(operator_names(model), "SUM");
  EXPECT_EQ(model.main().inputs()[0]->name + model.main().outputs()[0]->name, "xy");
  EXPECT_TRUE(compute_the_same(
      parse_model("input x: f32[2, 4, 6, 8] output SUM(x, i32[1] {3}) {keep_dims: 1}"), model));
}

}  // namespace
}  // namespace oned
