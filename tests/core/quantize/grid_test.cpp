#include <gtest/gtest.h>

#include "core/quantize/scheme.h"

namespace oned {
namespace {

Grid ones(FloatRange range) { return scheme_named("uint8").activation_grid(range); }

TEST(Grid, GivesOnesWorkedExample) {
  const Grid grid = ones({-1, 3});
  EXPECT_NEAR(grid.affine().scale, 0.01568627, 1e-8);
  EXPECT_EQ(grid.affine().zero_point, 64);
  EXPECT_EQ(grid.quantize(0), 64);
  EXPECT_EQ(grid.quantize(-1.003922F), 0);
  EXPECT_EQ(grid.quantize(2.996078F), 255);
  EXPECT_EQ(grid.quantize(1e30F), 255);
  EXPECT_EQ(grid.quantize(-1e30F), 0);
  const Grid wide = scheme_named("int16").activation_grid({-1, 3});
  EXPECT_NEAR(wide.affine().scale, 9.155553e-5, 1e-11);
  EXPECT_EQ(wide.affine().zero_point, 0);
  EXPECT_EQ(wide.quantize(-1e30F), -32767);
}

TEST(Grid, WidensARangeToIncludeZero) {
  EXPECT_EQ(ones({100, 255}).affine(), (Affine{1, 0}));
  EXPECT_EQ(ones({-255, -100}).affine(), (Affine{1, 255}));
}

TEST(Grid, HasAFloorUnderItsScale) {
  EXPECT_EQ(ones({0, 0}).affine(), (Affine{1e-5F, 0}));
  EXPECT_EQ(ones({-1e-4F, 1e-4F}).affine(), (Affine{1e-5F, 10}));
  EXPECT_EQ(scheme_named("int16").activation_grid({0, 0}).affine(), (Affine{1e-8F, 0}));
  EXPECT_EQ(ones({-1e-4F, -1e-4F}).affine(), (Affine{1e-5F, 10}));
}

TEST(Grid, RoundsHalvesAwayFromItsOrigin) {
  EXPECT_EQ(ones({-100, 155}).quantize(-2.5F), 98);
  EXPECT_EQ(Grid::of({1, 100}, DType::kUInt8).quantize(-2.5F), 97);
}

TEST(Grid, TfliteWeightsAreSymmetricAndSkipTheLowestInteger) {
  const Scheme& tflite = scheme_named("int8");
  const Grid grid = tflite.weight_grid({-254, 3});
  EXPECT_EQ(grid.affine(), (Affine{2, 0}));
  EXPECT_EQ(grid.quantize(-1000), -127);
  EXPECT_EQ(tflite.activation_grid({-55, 200}).affine(), (Affine{1, -73}));
}

}  // namespace
}  // namespace oned
