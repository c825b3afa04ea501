#include "core/pipeline/cut_flags.h"

#include <gmock/gmock.h>

#include "tests/support/errors.h"

namespace oned {
namespace {

TEST(CutFlags, NamesMayHaveBlanksAndSpareCommas) {
  EXPECT_THAT(cut_from({{"input_arrays", " a ,, b:1,"}}).inputs, testing::ElementsAre("a", "b:1"));
}

TEST(CutFlags, AnEmptyShapeIsAScalarButAnEmptySizeIsRefused) {
  const Cut cut = cut_from({{"input_shapes", "1, -1::3"}});
  ASSERT_EQ(cut.shapes.size(), 3);
  EXPECT_EQ(concat(cut.shapes[0], cut.shapes[1], cut.shapes[2]), "[1, ?][][3]");
  for (const char* shapes : {"1,,3", "1,-2", "1,3x", "4294967297"}) {
    const Options options = {{"input_shapes", shapes}};
    EXPECT_THAT([&] { cut_from(options); }, FailsWith("--input_shapes takes sizes")) << shapes;
  }
}

}  // namespace
}  // namespace oned
