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

TEST(JobQueue, MeasurementsTakeTurnsAheadOfNewJobs) {
  JobQueue queue(4);
  std::optional<JobQueue::Ticket> first(std::in_place, queue), second(std::in_place, queue);
  EXPECT_FALSE(second->wait_to_be_alone({}));
  JobQueue::Ticket later(queue);
  EXPECT_TRUE(first->wait_to_be_alone({}));
  EXPECT_FALSE(second->give_up_being_alone());

  first.reset();
  EXPECT_TRUE(second->wait_to_be_alone({}));
  EXPECT_FALSE(later.wait({}));
  second.reset();
  EXPECT_TRUE(later.wait({}));
}

}  // namespace
}  // namespace oned
