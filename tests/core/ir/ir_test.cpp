#include <gmock/gmock.h>

#include "core/base/limits.h"
#include "core/ir/sparsity.h"
#include "core/ir/text_form.h"
#include "core/ir/verifier.h"
#include "core/ops/registry.h"
#include "tests/support/errors.h"
#include "tests/support/models.h"

namespace oned {
namespace {

using testing::ElementsAre;

std::string output_type(const std::string& text) {
  return concat(parse_model(text).main().outputs()[0]->type);
}

TEST(Shapes, HaveRoomForAnySettingOfTheLimitOnAxes) {
  EXPECT_LE(limits::rank.definition.highest, kMaxRank);
}

TEST(Shapes, SymbolsPassThroughAndUnknownSizesAreNeverOne) {
  EXPECT_EQ(output_type("input x: f32[n, 1] input y: f32[3] output ADD(x, y)"), "f32[n, 3]");
  EXPECT_EQ(output_type("input x: f32[n] input y: f32[m] output ADD(x, y)"), "f32[?]");
  EXPECT_EQ(
      output_type("input x: f32[n, h, 8, 1] output MAX_POOL_2D(x) {stride_h: 2, stride_w: 2}"),
      "f32[n, ?, 4, 1]");
  EXPECT_EQ(output_type("input x: f32[*] output RELU(x)"), "f32[*]");
  EXPECT_THAT([] { output_type("input x: f32[2] input y: f32[3] output ADD(x, y)"); },
              FailsWith("ADD"));
}

TEST(TextForm, ReadsBackWhatItPrints) {
  const std::string text = to_text(parse_model(R"(
    input "a b": i8[batch, 2] q(0.5, -3)
    variable kept: f32[1]
    y: f32 = DEQUANTIZE("a b")
    output SUB(y, f32[2] {1.5, -2}) {fused_activation_function: RELU6}
    output kept)"));
  EXPECT_EQ(to_text(parse_model(text)), text);
  EXPECT_THAT(text, testing::HasSubstr("{fused_activation_function: RELU6}"));
  EXPECT_THAT([] { parse_model("input x: f32[1]\noutput NOPE(x)"); }, FailsWith("line 2"));
}

TEST(Verifier, RefusesSizesPastTheLimits) {
  EXPECT_THAT([] { verify(TensorType{.shape = {1 << 30, 1 << 30}}); }, FailsWith("too large"));
  EXPECT_THAT([] { verify(TensorType{.shape = Shape::unknown(13)}); }, FailsWith("limit of 12"));
}

/// [[0, 7, 0], [8, 0, 9]] as compressed rows, if the arguments are right.
ValueInfo sparse(std::vector<int32_t> segments, std::vector<int32_t> indices) {
  const Sparsity sparsity{
      {0, 1}, {}, {{.dense_size = 2}, {true, 0, std::move(segments), std::move(indices)}}};
  return {"w",
          {DType::kFloat32, {2, 3}},
          Bytes::of(std::vector<float>{7, 8, 9}),
          std::make_shared<Sparsity>(sparsity)};
}

TEST(Sparsity, IndicesAreCheckedBeforeTheyAreFollowed) {
  const ValueInfo good = sparse({0, 1, 3}, {1, 0, 2});
  verify_sparse(good);
  EXPECT_THAT(numbers({good.type, densified(good)}), ElementsAre(0, 7, 0, 8, 0, 9));
  for (const ValueInfo& bad :
       {sparse({0, 1, 3}, {1, 0, 3}), sparse({0, 1, 3}, {1, -1, 2}), sparse({0, 1, 4}, {1, 0, 2}),
        sparse({0, 3}, {1, 0, 2}), sparse({0, 4, 3}, {1, 0, 2}), sparse({0, 1, 2}, {1, 0})}) {
    EXPECT_THROW(verify_sparse(bad), Error);
  }
}

}  // namespace
}  // namespace oned
