#include "core/passes/registry.h"

#include <gmock/gmock.h>

#include "core/base/file.h"
#include "core/options/pass_names.h"
#include "core/rewrite/driver.h"
#include "tests/core/passes/pass_testing.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace oned {
namespace {

std::vector<std::string_view> names_of(const auto& passes) {
  std::vector<std::string_view> names;
  names.reserve(passes.size());
  for (const auto& pass : passes) names.push_back(pass.name);
  return names;
}

TEST(PassRegistry, HasThePassesThatTheClientOffers) {
  EXPECT_THAT(names_of(all_passes()), testing::UnorderedElementsAreArray(names_of(pass_names())));
  for (const Pass& pass : all_passes()) EXPECT_FALSE(is_missing_one_pass(pass.name)) << pass.name;
}

TEST(PassRegistry, TheManualListsThemAll) {
  std::string table = "|---|---|---|\n";
  for (const PassName& entry : pass_names()) {
    const bool is_auto = select_passes({&entry.name, 1}).at(0).selection == Selection::kAuto;
    table +=
        concat("| `", entry.name, "` | ", is_auto ? "yes" : "no", " | ", entry.summary, " |\n");
  }
  std::string manual(map_file(source_folder() / "docs/passes.md").text());
  EXPECT_THAT(manual, testing::HasSubstr(table + "\n"));
  std::ranges::replace(manual, '\n', ' ');
  EXPECT_THAT(manual, testing::HasSubstr("  `" + join(missing_one_passes(), "`, `") + "`."));
}

TEST(PassRegistry, RefusesAnUnknownName) {
  constexpr std::string_view kNames[] = {"fuse_everything"};
  EXPECT_THAT([&] { select_passes(kNames); }, FailsWith("there is no pass fuse_everything"));
}

TEST(PassRegistry, AutoCleansUpAnImportedBlock) {
  const Model before = parse_model(R"(
    input x: f32[batch, 6, 6, 3]
    w = TRANSPOSE(random f32[8, 3, 3, 3], i32[4] {0, 2, 3, 1})
    y = RELU(ADD(MUL(CONV_2D(x, w), MUL(random f32[8], random f32[8])), random f32[8]))
    nchw = TRANSPOSE(y, i32[4] {0, 3, 1, 2})
    pooled = MEAN(TRANSPOSE(nchw, i32[4] {0, 2, 3, 1}), i32[2] {1, 2}) {keep_dims: 1}
    flat = SQUEEZE(TRANSPOSE(pooled, i32[4] {0, 3, 1, 2})) {squeeze_dims: [2, 3]}
    output ADD(FULLY_CONNECTED(flat, DEQUANTIZE(random f16[40, 8])), random f32[40]))");
  Model after = before.clone();
  apply_passes(after, select_passes({}, true));
  EXPECT_EQ(operator_names(after), "CONV_2D MEAN RESHAPE DEQUANTIZE FULLY_CONNECTED ADD");
  EXPECT_EQ(interface_of(after), interface_of(before));
  EXPECT_TRUE(compute_the_same(before, after, kRounding));

  constexpr std::string_view kAlso[] = {"fold_dequantize"};
  apply_passes(after, select_passes(kAlso, true));
  EXPECT_EQ(operator_names(after), "CONV_2D MEAN RESHAPE FULLY_CONNECTED");
  EXPECT_TRUE(compute_the_same(before, after, kRounding));
}

}  // namespace
}  // namespace oned
