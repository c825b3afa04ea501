#include "client/outputs.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace oned {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::string, std::string>;

class OutputFiles : public testing::Test {
 protected:
  Outputs outputs_of(std::string_view command_name, const std::string& target) {
    Invocation invocation = {find_command(command_name)};
    invocation.arguments.set(*invocation.command->find_option("output_path"), folder_ / target);
    return Outputs(invocation);
  }

  static void receive(Outputs& outputs, const std::string& path, const std::string& content) {
    outputs.begin_artifact("output_path", path, content.size());
    outputs.append(content);
  }

  Files files() const {
    Files contents;
    for (const fs::path& path : fs::recursive_directory_iterator(folder_.path())) {
      if (!is_regular_file(symlink_status(path))) continue;
      contents[path.lexically_relative(folder_.path())] = map_file(path).text();
    }
    return contents;
  }

  TemporaryFolder folder_;
};

TEST_F(OutputFiles, APartialDownloadLeavesTheEarlierOutputAlone) {
  write_file(folder_ / "out", "old");
  {
    Outputs outputs = outputs_of("import", "out");
    outputs.begin_artifact("output_path", "", 10);
    outputs.append("half");
    EXPECT_THAT([&] { outputs.commit(); }, FailsWith("only a part of"));
  }
  EXPECT_EQ(files(), (Files{{"out", "old"}}));
}

TEST_F(OutputFiles, AFolderIsMergedIntoTheOneThatIsThere) {
  create_directories(folder_ / "out/net");
  write_file(folder_ / "out/other", "kept");
  write_file(folder_ / "out/net/model", "old");
  {
    Outputs outputs = outputs_of("pack", "out");
    receive(outputs, "net/model", "new");
    receive(outputs, "net/metadata/empty", "");
    outputs.commit();
  }
  EXPECT_EQ(
      files(),
      (Files{{"out/other", "kept"}, {"out/net/model", "new"}, {"out/net/metadata/empty", ""}}));
}

TEST_F(OutputFiles, NoFileOfAFolderMovesIfOneCannot) {
  create_directories(folder_ / "out/b");
  write_file(folder_ / "out/a", "old");
  write_file(folder_ / "out/c", "old");
  {
    Outputs outputs = outputs_of("pack", "out");
    for (const char* name : {"a", "b", "c"}) receive(outputs, name, "new");
    EXPECT_THAT([&] { outputs.commit(); }, FailsWith("out/b: it is a folder"));
  }
  EXPECT_EQ(files(), (Files{{"out/a", "old"}, {"out/c", "old"}}));
}

TEST_F(OutputFiles, AreWrittenThroughALink) {
  fs::create_symlink("real", folder_ / "link");
  Outputs outputs = outputs_of("import", "link");
  receive(outputs, "", "new");
  outputs.commit();
  EXPECT_EQ(files(), (Files{{"real", "new"}}));
  EXPECT_EQ(outputs.prepare_log_path().filename(), "real.log");
}

TEST_F(OutputFiles, TheDaemonCannotChooseWhereTheyGo) {
  Outputs outputs = outputs_of("pack", "out");
  for (const std::string& path : {std::string("../x"), (folder_ / "x").string(), std::string()}) {
    EXPECT_THAT([&] { receive(outputs, path, "x"); }, FailsWith("not asked for"));
  }
  EXPECT_THAT([&] { outputs.begin_artifact("input_path", "x", 0); }, FailsWith("not asked for"));
  EXPECT_EQ(files(), Files());
}

TEST_F(OutputFiles, ABadTargetIsRefusedBeforeAnyWork) {
  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  write_file(folder_ / "file", "");
  EXPECT_THAT([&] { outputs_of("import", "absent/out"); }, FailsWith("absent does not exist"));
  EXPECT_THAT([&] { outputs_of("import", "."); }, FailsWith("it is a folder"));
  EXPECT_THAT([&] { outputs_of("import", "new/"); }, FailsWith("names a file, not a folder"));
  EXPECT_THAT([&] { outputs_of("import", "pipe"); }, FailsWith("not a regular file"));
  EXPECT_THAT([&] { outputs_of("pack", "file"); }, FailsWith("is not a folder"));
}

}  // namespace
}  // namespace oned
