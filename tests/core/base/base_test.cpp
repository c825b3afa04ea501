#include <sys/stat.h>

#include "core/base/digest.h"
#include "core/base/file.h"
#include "core/base/names.h"
#include "core/base/thread_pool.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace oned {
namespace {

TEST(Error, ContextGoesFirstAndTheKindStays) {
  try {
    with_context("net.cfg", [] { fail_as(ErrorKind::kUsage, "line ", 3); });
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "net.cfg: line 3");
    EXPECT_EQ(error.kind(), ErrorKind::kUsage);
  }
}

TEST(Bytes, ASliceOutlivesTheWholeAndMustLieInside) {
  const Bytes part = Bytes::of(std::string_view("abcdef")).slice(2, 3);
  EXPECT_EQ(part.text(), "cde");
  EXPECT_THAT([&] { part.slice(2, SIZE_MAX); }, FailsWith("do not lie within 3 bytes"));
}

TEST(Buffer, RefusesMoreThanTheMachineHas) {
  EXPECT_THAT([] { return Buffer(size_t{1} << 60); }, FailsWith("the machine has"));
}

TEST(AtomicFile, WithoutACommitTheEarlierFileSurvivesAlone) {
  const TemporaryFolder folder;
  write_file(folder / "out", "old");
  AtomicFile(folder / "out").write("new");
  EXPECT_EQ(map_file(folder / "out").text(), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(MapFile, NamesWhatIsWrongWithThePath) {
  const TemporaryFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { map_file(folder / "absent"); }, FailsWith("absent: No such file"));
  EXPECT_THAT([&] { map_file(folder / "pipe"); }, FailsWith("not a regular file"));
}

TEST(Sha256, MatchesTheStandardsExample) {
  Sha256 digest;
  digest.update("a");
  digest.update("bc");
  EXPECT_EQ(digest.finish(), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(ThreadPool, VisitsEveryIndexOnceInEachRegion) {
  ThreadPool pool(4);
  std::vector<int> visits(100);
  for (int region = 0; region < 200; ++region) {
    pool.for_each(std::ssize(visits), [&](int64_t index, int) { ++visits[index]; });
  }
  EXPECT_THAT(visits, testing::Each(200));
}

TEST(ThreadPool, PassesOnAFailureAndStaysUsable) {
  ThreadPool pool(3);
  const auto refuse_seven = [](int64_t index, int) { require(index != 7, "seven"); };
  EXPECT_THAT([&] { pool.for_each(20, refuse_seven); }, FailsWith("seven"));
  EXPECT_NO_THROW(pool.for_each(7, refuse_seven));
}

TEST(Names, AMessageShowsTheFirstThree) {
  const std::vector<std::string> names = {"a", "b", "c", "d"};
  EXPECT_EQ(first_names(std::span(names).first(1)), "'a'");
  EXPECT_EQ(first_names(std::span(names).first(3)), "'a', 'b', 'c'");
  EXPECT_EQ(first_names(names), "'a', 'b', 'c', ...");
}

}  // namespace
}  // namespace oned
