#include "server/job_runner.h"

#include <gtest/gtest.h>

#include <thread>

#include "tests/server/steps.h"
#include "tests/support/files.h"

namespace oned {
namespace {

struct Download : JobListener {
  bool send(const v1::JobEvent& event) override {
    content += event.artifact_data();
    return true;
  }
  bool has_gone() override { return false; }

  std::string content;
};

TEST(JobRunner, GivesEachOfManyCallersTheirOwnResult) {
  const TemporaryFolder folder;
  BlobStore store(folder / "store", {.bytes = 0});
  WorkerPool workers(SCRIPTED_ONED, folder.path());
  JobRunner runner(store, workers, {2, folder.path()});

  std::vector<std::jthread> callers;
  callers.reserve(6);
  for (uid_t uid = 0; uid < 6; ++uid) {
    callers.emplace_back([&, uid] {
      const std::string script = concat("copy output_path\nend ", uid / 2);
      const std::filesystem::path upload = folder / std::to_string(uid);
      write_file(upload, script);
      store.add({concat(uid)}, upload, digest_of(script));
      Download download;
      runner.run({concat(uid)}, import_step(script), download);
      EXPECT_EQ(download.content, script);
    });
  }
  callers.clear();
  EXPECT_EQ(runner.queue().load().running, 0);
}

}  // namespace
}  // namespace oned
