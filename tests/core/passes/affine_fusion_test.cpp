#include "tests/core/passes/pass_testing.h"

namespace oned {
namespace {

/// A layer from `x` to 4 channels. Its weights are square, which would hide a wrong axis from a
/// check of shapes.
struct Layer {
  std::string_view op, weights, mul_pass, add_pass, batchnorm_pass;

  std::string then(std::string_view rest, std::string_view bias = "random f32[4]",
                   std::string_view attributes = "") const {
    return concat("input x: f32[1, height, 4, 4] y = ", op, "(x, ", weights, ", ", bias, ")",
                  attributes, " ", rest);
  }
};

constexpr Layer kConv = {"CONV_2D", "random f32[4, 4, 4, 4]", "fuse_mul_with_conv",
                         "fuse_add_with_conv", "fuse_batchnorm_with_conv"};
constexpr Layer kDepthwise = {"DEPTHWISE_CONV_2D", "random f32[1, 4, 4, 4]", "fuse_mul_with_dwconv",
                              "fuse_add_with_dwconv", "fuse_batchnorm_with_dwconv"};
constexpr Layer kDense = {"FULLY_CONNECTED", "random f32[4, 4]", "fuse_mul_with_fullyconnected",
                          "fuse_add_with_fully_connected"};

TEST(FuseAfterLayer, FoldsFactorsAndShiftsInEitherOrderWithOrWithoutBias) {
  for (const Layer& layer : {kConv, kDepthwise, kDense}) {
    for (const auto& [pass, op] : {std::pair(layer.mul_pass, "MUL"), {layer.add_pass, "ADD"}}) {
      for (const std::string_view operands :
           {"(y, random f32[4])", "(random f32[1, 4], y)", "(y, f32[] {-3})",
            "(y, random f32[4]) {fused_activation_function: RELU}"}) {
        for (const std::string_view bias : {"random f32[4]", "_"}) {
          expect_rewrite(pass, layer.then(concat("output ", op, operands), bias), layer.op,
                         kRounding);
        }
      }
    }
  }
}

TEST(FuseAfterLayer, LeavesWhatItWouldBreak) {
  for (const Layer& layer : {kConv, kDepthwise, kDense}) {
    for (const auto& [pass, op] : {std::pair(layer.mul_pass, "MUL"), {layer.add_pass, "ADD"}}) {
      const std::string fusible = concat("output ", op, "(y, random f32[4])");
      expect_decline(pass, layer.then(fusible + " output y"),
                     "the layer's own result is needed too");
      expect_decline(pass, layer.then(fusible, "_", "{fused_activation_function: RELU}"),
                     "an activation lies in between");
      expect_decline(pass, "input b: f32[4] " + layer.then(fusible, "b"),
                     "the bias is not a float constant");
      for (const std::string_view shape : {"[4, 1]", "[4, 4]", "[1, 1, 1, 1, 4]"}) {
        expect_decline(pass, layer.then(concat("output ", op, "(y, random f32", shape, ")")),
                       "the constant is not per channel");
      }
      expect_no_match(pass, layer.then(concat("output ", op, "(y, y)")));
    }
    expect_decline(layer.mul_pass, layer.then("output MUL(y, f32[] {inf})"),
                   "the factor is not finite");
  }
}

TEST(FuseAfterLayer, DoesNotWidenOneChannel) {
  expect_decline("fuse_mul_with_conv", R"(
    input x: f32[1, 2, 2, 3]
    output MUL(CONV_2D(x, random f32[1, 1, 1, 3]), random f32[4]))",
                 "the constant is not per channel");
}

TEST(FuseAfterLayer, NeedsPlainFloatWeights) {
  expect_decline("fuse_mul_with_fullyconnected", R"(
    input x: f32[2, 4] input w: f32[4, 4]
    output MUL(FULLY_CONNECTED(x, w), random f32[4]))",
                 "the weights are not float constants");
  expect_decline("fuse_add_with_conv", R"(
    input x: i8[1, 2, 2, 4] q(0.5, 0)
    y: i8 q(2, 0) = CONV_2D(x, random i8[4, 1, 1, 4] q(0.1, 0))
    z: i8 q(2, 0) = ADD(y, random i8[4] q(1, 0))
    output z)",
                 "the weights are not float constants");
  expect_decline("fuse_mul_with_fullyconnected",
                 R"(
    input x: f32[2, 4]
    output MUL(FULLY_CONNECTED(x, random f32[16, 4]) {weights_format: 127}, random f32[16]))",
                 "the weights are shuffled");
  expect_decline("fuse_mul_with_fullyconnected", R"(
    input x: f16[2, 4]
    output MUL(FULLY_CONNECTED(x, random f32[4, 4]), random f16[4]))",
                 "the constant is not float32");
}

TEST(FuseAfterLayer, LeavesSharedConstantsToTheirOtherUsers) {
  expect_rewrite("fuse_mul_with_conv", R"(
    input x: f32[1, 3, 3, 4]
    w = random f32[4, 1, 1, 4]
    b = random f32[4]
    output MUL(CONV_2D(x, w, b), b)
    output CONV_2D(x, w, b))",
                 "CONV_2D CONV_2D", kRounding);
}

TEST(FuseBatchnorm, FoldsBothStepsAndTheActivation) {
  for (const Layer& layer : {kConv, kDepthwise}) {
    for (const std::string_view bias : {"random f32[4]", "_"}) {
      expect_rewrite(layer.batchnorm_pass,
                     layer.then(R"(
        output ADD(random f32[4], MUL(y, random f32[1, 1, 1, 4])) {fused_activation_function: RELU6})",
                                bias),
                     layer.op, kRounding);
    }
  }
}

TEST(FuseBatchnorm, FollowsADepthMultiplierAndGroups) {
  constexpr std::string_view kNormalize = "output ADD(MUL(y, random f32[6]), random f32[6])";
  expect_rewrite("fuse_batchnorm_with_dwconv",
                 concat("input x: f32[1, 5, 5, 2] y = DEPTHWISE_CONV_2D(x, random f32[1, 3, 3, 6]) "
                        "{depth_multiplier: 3} ",
                        kNormalize),
                 "DEPTHWISE_CONV_2D", kRounding);
  expect_rewrite(
      "fuse_batchnorm_with_conv",
      concat("input x: f32[1, 5, 5, 4] y = CONV_2D(x, random f32[6, 3, 3, 2]) ", kNormalize),
      "CONV_2D", kRounding);
}

TEST(FuseBatchnorm, LeavesWhatItWouldBreak) {
  for (const Layer& layer : {kConv, kDepthwise}) {
    expect_decline(layer.batchnorm_pass,
                   layer.then("m = MUL(y, random f32[4]) output ADD(m, random f32[4]) output m"),
                   "the unshifted result is needed too");
    expect_decline(layer.batchnorm_pass, layer.then(R"(
      output ADD(MUL(y, random f32[4]) {fused_activation_function: RELU}, random f32[4]))"),
                   "an activation lies in between");
    expect_decline(layer.batchnorm_pass,
                   layer.then("output ADD(MUL(y, random f32[4]), random f32[4, 1])"),
                   "the constant is not per channel");
  }
}

constexpr std::pair<std::string_view, std::string_view> kBeforeDense[] = {
    {"fuse_mul_to_fullyconnected_weights", "MUL"}, {"fuse_add_to_fullyconnected_bias", "ADD"}};

TEST(FuseBeforeFullyConnected, FoldsAlongTheInputAxis) {
  for (const auto& [pass, op] : kBeforeDense) {
    for (const std::string_view constant : {"random f32[4]", "f32[] {3}"}) {
      for (const std::string_view bias : {"random f32[4]", "_"}) {
        expect_rewrite(pass,
                       concat("input x: f32[n, 3, 4] output FULLY_CONNECTED(", op, "(x, ", constant,
                              "), random f32[4, 4], ", bias,
                              ") {keep_num_dims: 1, fused_activation_function: RELU}"),
                       "FULLY_CONNECTED", kRounding);
      }
    }
  }
}

TEST(FuseBeforeFullyConnected, LeavesWhatItWouldBreak) {
  for (const auto& [pass, op] : kBeforeDense) {
    const std::string start = concat("input x: f32[2, 4] y = ", op, "(x, random f32[4])");
    constexpr std::string_view kLayer = " output FULLY_CONNECTED(y, random f32[3, 4])";
    expect_decline(pass, concat(start, kLayer, " output y"),
                   "the layer's input is needed elsewhere too");
    expect_decline(pass, concat(start, "{fused_activation_function: RELU}", kLayer),
                   "an activation lies in between");
    expect_decline(pass, start + " output FULLY_CONNECTED(y, random f32[3, 8])",
                   "the layer's rows are not the input's");
    expect_decline(pass, concat("input x: f32[2, 1] y = ", op, "(x, random f32[4])", kLayer),
                   "the constant is not per channel");
  }
}

}  // namespace
}  // namespace oned
