#include "core/runtime/arena_planner.h"

#include <gtest/gtest.h>

#include "core/base/random.h"

namespace oned {
namespace {

TEST(ArenaPlanner, AChainNeedsTwoBuffers) {
  const std::vector<Lifetime> chain = {{640, 0, 1}, {640, 1, 2}, {640, 2, 3}, {640, 3, 4}};
  EXPECT_EQ(plan_arena(chain).bytes, 1280);
  EXPECT_EQ(peak_bytes(chain), 1280);
}

TEST(ArenaPlanner, ReachesThePeakWhereLargestFirstDoesNot) {
  const std::vector<Lifetime> chain = {{320, 0, 1}, {192, 1, 2}, {192, 2, 3}, {256, 3, 4}};
  EXPECT_EQ(plan_arena(chain).bytes, 512);
}

TEST(ArenaPlanner, BlocksThatLiveTogetherNeverOverlap) {
  Random random(1);
  for (int round = 0; round < 50; ++round) {
    std::vector<Lifetime> blocks;
    blocks.reserve(40);
    for (int step = 0; step < 40; ++step) {
      blocks.push_back({random.integer(0, 5000), step, step + int(random.integer(0, 6))});
    }
    const ArenaLayout layout = plan_arena(blocks);
    for (size_t a = 0; a < blocks.size(); ++a) {
      const int64_t start = layout.offsets[a], end = start + blocks[a].bytes;
      ASSERT_EQ(start % 64, 0);
      ASSERT_LE(end, layout.bytes);
      for (size_t b = a + 1; b < blocks.size() && blocks[b].first <= blocks[a].last; ++b) {
        ASSERT_TRUE(end <= layout.offsets[b] || layout.offsets[b] + blocks[b].bytes <= start);
      }
    }
  }
}

}  // namespace
}  // namespace oned
