#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "core/base/error.h"
#include "server/jobs/ledger.h"
#include "tests/support/files.h"

namespace oned {
namespace {

/// No file grows past that size while this lives.
class FullDisk {
 public:
  explicit FullDisk(rlim_t bytes) {
    getrlimit(RLIMIT_FSIZE, &usual_);
    const rlimit lower = {bytes, usual_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &lower);
  }
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &usual_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit usual_{};
  sighandler_t handler_ = std::signal(SIGXFSZ, SIG_IGN);
};

TEST(SqliteLedger, ACommitThatTheDiskRefusesNamesTheCauseAndQueuesNothing) {
  const TemporaryFolder folder;
  const std::unique_ptr<Ledger> ledger = open_sqlite_ledger(folder / "jobs");
  const auto submit = [&] {
    ledger->commit([&] {
      ledger->enqueue({"ann"}, "job");
      ledger->put("job", std::string(1 << 20, 'x'), 0);
    });
  };
  {
    const FullDisk full(256 << 10);
    EXPECT_THAT(submit, testing::ThrowsMessage<Error>(testing::HasSubstr("disk")));
  }
  EXPECT_TRUE(ledger->queues().empty());
  submit();
  EXPECT_EQ(ledger->queues().size(), 1);
}

TEST(SqliteLedger, NeedsNoSharedMemoryWhenItIsOpenedAgain) {
  const TemporaryFolder folder;
  open_sqlite_ledger(folder / "jobs")->put("key", "value", 0);
  const std::unique_ptr<Ledger> ledger = open_sqlite_ledger(folder / "jobs");
  EXPECT_EQ(ledger->get("key")->value, "value");
  EXPECT_FALSE(exists(folder / "jobs-shm"));
}

}  // namespace
}  // namespace oned
