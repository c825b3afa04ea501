#include "server/blob_store.h"

#include <gmock/gmock.h>

#include "core/base/file.h"
#include "tests/server/steps.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

const Caller kFirst = {"1000"};
const Caller kSecond = {"1001"};
constexpr uint64_t kBlock = 4096;

class Blobs : public testing::Test {
 protected:
  BlobStore open(BlobStore::Limits limits = {.bytes = 1 << 20}) {
    return {folder_ / "store", limits};
  }

  std::string add(BlobStore& store, const Caller& caller, const std::string& content) {
    write_file(folder_ / "new", content);
    store.add(caller, folder_ / "new", digest_of(content));
    return digest_of(content);
  }

  fs::path blob_path(const std::string& digest) { return folder_ / "store/blobs" / digest; }

  TemporaryFolder folder_;
};

TEST_F(Blobs, AreStoredOnceButBelongOnlyToThoseWhoAddedThem) {
  BlobStore store = open();
  const std::string digest = add(store, kFirst, "weights");
  EXPECT_TRUE(store.has(kFirst, digest));
  EXPECT_FALSE(store.has(kSecond, digest));
  EXPECT_FALSE(store.link(kSecond, digest, folder_ / "link"));

  add(store, kSecond, "weights");
  ASSERT_TRUE(store.link(kSecond, digest, folder_ / "link"));
  EXPECT_EQ(map_file(folder_ / "link").text(), "weights");
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(folder_ / "store/blobs")), 1);
}

TEST_F(Blobs, SurviveARestartUnlessTheyAreDamaged) {
  BlobStore before = open();
  const std::string intact = add(before, kFirst, "intact");
  const std::string damaged = add(before, kFirst, "damaged");
  write_file(blob_path(damaged), "dam");

  BlobStore after = open();
  EXPECT_TRUE(after.has(kFirst, intact));
  EXPECT_FALSE(after.has(kFirst, damaged));
}

TEST_F(Blobs, ThatWereUnusedForLongestGoFirstButNotWhileSheltered) {
  BlobStore store = open({.bytes = 2 * kBlock});
  const std::vector<std::string> digests = {add(store, kFirst, "a"), add(store, kFirst, "b"),
                                            add(store, kFirst, "c")};
  store.trim();
  EXPECT_THAT(digests, testing::Each(testing::Truly(
                           [&](const std::string& digest) { return store.has(kFirst, digest); })));

  auto last_use = fs::file_time_type::clock::now() - std::chrono::days(1);
  for (const std::string& digest : digests) {
    last_write_time(blob_path(digest), last_use += std::chrono::hours(1));
  }
  ASSERT_TRUE(store.has(kFirst, digests[0]));
  store.trim();
  EXPECT_TRUE(store.has(kFirst, digests[0]));
  EXPECT_FALSE(store.has(kFirst, digests[1]));
  EXPECT_TRUE(store.has(kFirst, digests[2]));
}

TEST_F(Blobs, AreNeverNamedByAPath) {
  BlobStore store = open();
  EXPECT_THAT([&] { store.has(kFirst, "../../oned.format"); }, FailsWith("64 lower-case"));
}

}  // namespace
}  // namespace oned
