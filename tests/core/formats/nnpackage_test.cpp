#include "core/formats/nnpackage.h"

#include <gtest/gtest.h>

#include "core/base/file.h"
#include "core/formats/package_linker.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace oned {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

Bytes model_file() { return Bytes::of(std::string_view("....CIR0 and the rest")); }

/// Reads a package that holds net.circle, under another MANIFEST.
Package read_with(const std::string& manifest) {
  const TemporaryFolder parent;
  const fs::path folder = write_package(parent.path(), "net.circle", model_file());
  write_file(folder / "metadata/MANIFEST", manifest);
  return read_package(folder);
}

auto reading(const std::string& manifest) {
  return [manifest] { read_with(manifest); };
}

TEST(Nnpackage, IsLaidOutAsOnesPackerDoes) {
  const TemporaryFolder parent;
  const fs::path folder = write_package(parent / "new", "net.q8.circle", model_file());
  EXPECT_EQ(folder, parent / "new/net.q8");
  EXPECT_TRUE(map_file(folder / "net.q8.circle") == model_file());
  std::string manifest(map_file(folder / "metadata/MANIFEST").text());
  std::erase_if(manifest, [](char c) { return c == ' ' || c == '\n'; });
  EXPECT_EQ(manifest, R"({"major-version":"1","minor-version":"2","patch-version":"0",)"
                      R"("configs":[""],"models":["net.q8.circle"],"model-types":["circle"]})");
}

TEST(Nnpackage, ANameWithQuotesStaysAName) {
  const TemporaryFolder parent;
  const std::string name = "a \"b\", \\ \xc3\xa9.circle";
  const Package package = read_package(write_package(parent.path(), name, model_file()));
  EXPECT_EQ(package.models.at(0).name, name);
  EXPECT_TRUE(package.warnings.empty());
}

TEST(Nnpackage, RefusesANameThatGivesNoFolderAndWritesNothing) {
  const TemporaryFolder parent;
  for (const char* name : {"net", "net.", ".circle", "..circle", "...circle", "\xff.circle"}) {
    EXPECT_THAT([&] { write_package(parent / "out", name, model_file()); }, FailsWith("name"));
  }
  EXPECT_TRUE(fs::is_empty(parent.path()));
}

TEST(Nnpackage, ReadsAManifestFromAnotherEditorAndWithOtherKeys) {
  const Package package = read_with(
      "\xef\xbb\xbf{\r\n\"models\": [\"./net.circle\"],\r\n\"configs\": [\"run.cfg\"], \"x\": "
      "1}\r\n");
  EXPECT_EQ(package.models.at(0).name, "net.circle");
  EXPECT_THAT(package.warnings, ElementsAre("its configuration file metadata/run.cfg is missing"));
}

TEST(Nnpackage, NamesWhatIsWrong) {
  EXPECT_THAT([] { read_package(TemporaryFolder().path()); },
              FailsWith("has no metadata/MANIFEST"));
  EXPECT_THAT(reading("{\n\"models\": }"), FailsWith("MANIFEST: parse error at line 2"));
  EXPECT_THAT(reading(""), FailsWith("unexpected end of input"));
  EXPECT_THAT(reading("[]"), FailsWith("JSON object"));
  EXPECT_THAT(reading("{}"), FailsWith("no \"models\""));
  EXPECT_THAT(reading(R"({"models": "net.circle"})"), FailsWith("array of strings"));
  EXPECT_THAT(reading(R"({"models": ["gone.circle"]})"), FailsWith("no file 'gone.circle'"));
  const Package compiled = read_with(R"({"models": ["net.circle"], "model-types": ["tvn"]})");
  EXPECT_THAT([&] { link_package(compiled); }, FailsWith("'tvn'"));
}

TEST(Nnpackage, RefusesPathsThatLeaveThePackage) {
  for (const char* path : {"../net/net.circle", "metadata/../../net/net.circle", "/net.circle"}) {
    EXPECT_THAT(reading(concat(R"({"models": [")", path, "\"]}")),
                FailsWith("outside the package"));
  }
}

}  // namespace
}  // namespace oned
