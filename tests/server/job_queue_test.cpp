#include "server/job_queue.h"

#include <gtest/gtest.h>

#include <optional>

namespace oned {
namespace {

TEST(JobQueue, GivesAFreedSlotToTheEarliestWaiter) {
  JobQueue queue(1);
  std::optional<JobQueue::Ticket> first(std::in_place, queue);
  JobQueue::Ticket second(queue);
  JobQueue::Ticket third(queue);
  EXPECT_TRUE(first->wait({}));
  EXPECT_FALSE(second.wait({}));
  EXPECT_EQ(queue.load().running, 1);
  EXPECT_EQ(queue.load().queued, 2);

  first.reset();
  EXPECT_FALSE(third.wait({}));
  EXPECT_TRUE(second.wait({}));
}

}  // namespace
}  // namespace oned
