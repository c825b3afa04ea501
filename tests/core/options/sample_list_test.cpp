#include "core/options/sample_list.h"

#include <gmock/gmock.h>

#include "tests/support/errors.h"

namespace oned {
namespace {

TEST(SampleList, ReadsTheSameFromAnyEditor) {
  const std::vector<std::vector<std::string>> samples = {{"a", "b"}, {"c", "d"}};
  for (const std::string_view text :
       {"a b\nc d\n", "a b\r\nc d", "a b\rc d\r", "\xEF\xBB\xBF\n a\tb \n \nc  d\n\n"}) {
    EXPECT_EQ(parse_sample_list(text), samples) << text;
  }
}

TEST(SampleList, RefusesWhatIsNotText) {
  EXPECT_THAT([] { parse_sample_list({"\xFF\xFEx\0", 4}); }, FailsWith("UTF-8 text"));
}

}  // namespace
}  // namespace oned
