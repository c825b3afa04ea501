#include "core/base/paths.h"

#include <gtest/gtest.h>

#include "tests/support/files.h"

namespace oned {
namespace {

TEST(Paths, LieInAFolderOnlyIfTheirLinksDo) {
  const TemporaryFolder top;
  const std::filesystem::path folder = top / "models";
  create_directory(folder);
  create_directory_symlink(folder, top / "alias");
  create_directory_symlink("..", folder / "up");
  EXPECT_TRUE(lies_in(folder, folder));
  EXPECT_TRUE(lies_in(folder, top / "alias/not/there/yet"));
  EXPECT_TRUE(lies_in(top / "alias/", folder / "..data"));
  EXPECT_FALSE(lies_in(folder, folder / "up/secret"));
  EXPECT_FALSE(lies_in(folder, folder / "absent/../../secret"));
  EXPECT_FALSE(lies_in(folder, top / "models2"));
}

}  // namespace
}  // namespace oned
