#include "core/options/address.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "core/options/invocation.h"
#include "tests/support/errors.h"

namespace oned {
namespace {

TEST(Address, ReadsBackItsOwnText) {
  for (const char* text : {"unix:/run/a b.sock", "localhost:0", "127.0.0.1:65535", "[::1]:80"}) {
    EXPECT_EQ(Address::parse(text).text(), text);
  }
  EXPECT_EQ(Address::parse("unix:///run/s").socket, "/run/s");
  EXPECT_EQ(Address::parse("unix:s").socket, std::filesystem::current_path() / "s");
}

TEST(Address, RefusesWhatIsNeitherForm) {
  for (const char* text : {"", "unix:", "80", ":80", "host:", "host:65536", "host:-1", "::1:80",
                           "http://host:80", "/run/s"}) {
    EXPECT_THAT([&] { Address::parse(text); }, FailsWith("unix:PATH, HOST:PORT or tls:HOST:PORT"))
        << text;
  }
}

TEST(UserPath, StartsAtTheCurrentFolderOrAtHome) {
  setenv("HOME", "/home/someone", 1);
  EXPECT_EQ(user_path("~/a"), "/home/someone/a");
  EXPECT_EQ(user_path("./~a/b/").string(), (std::filesystem::current_path() / "~a/b").string());
}

}  // namespace
}  // namespace oned
