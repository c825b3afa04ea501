#include "core/passes/registry.h"

#include <gmock/gmock.h>

#include <set>

#include "core/base/file.h"
#include "core/ir/text_form.h"
#include "core/options/pass_names.h"
#include "core/rewrite/driver.h"
#include "tests/core/passes/pass_cases.h"
#include "tests/core/passes/pass_testing.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace oned {
namespace {

std::set<std::string_view> names_of(const auto& passes) {
  std::set<std::string_view> names;
  for (const auto& pass : passes) names.insert(pass.name);
  return names;
}

TEST(PassRegistry, HasThePassesThatTheClientOffers) {
  EXPECT_EQ(names_of(all_passes()), names_of(pass_names()));
  EXPECT_TRUE(std::ranges::is_sorted(pass_names(), {}, &PassName::name));
  for (const Pass& pass : select_passes({}, true)) EXPECT_FALSE(pass.alters) << pass.name;
}

TEST(PassRegistry, TheManualHasTheTableThatListPrints) {
  EXPECT_THAT(std::string(map_file(source_folder() / "docs/passes.md").text()),
              testing::HasSubstr(pass_table() + "\n"));
}

TEST(PassRegistry, RefusesAnUnknownName) {
  constexpr std::string_view kNames[] = {"fuse_instance_norm"};
  EXPECT_THAT([&] { select_passes(kNames); },
              FailsWith("no pass 'fuse_instance_norm'; did you mean 'fuse_instnorm'?"));
}

void expect_case(const PassCase& entry) {
  const Model before = parse_model(entry.model);
  Model after = before.clone();
  const std::vector<Pass> passes = select_passes(entry.passes);
  const RewriteReport report = apply_passes(after, passes);
  if (!entry.fires) {
    EXPECT_EQ(to_text(after), to_text(before));
    EXPECT_EQ(report.declines.empty() ? "" : report.declines.back().reason, entry.expected);
    return;
  }
  EXPECT_EQ(report.fired.size(), entry.passes.size());
  EXPECT_EQ(operator_names(after), entry.expected == "*" ? operator_names(after) : entry.expected);
  const bool alters =
      std::ranges::any_of(report.rewrites, [](const Rewrite& it) { return it.pass->alters; });
  ASSERT_EQ(alters, !entry.equivalent.empty());
  const PassResult result = find_pass(entry.passes[0]).result;
  if (result != PassResult::kChangesInterface) EXPECT_EQ(interface_of(after), interface_of(before));
  // Parsed anew, because `before` shares the constants that a faulty pass might have edited.
  EXPECT_TRUE(compute_the_same(parse_model(alters ? entry.equivalent : entry.model), after,
                               result == PassResult::kRounds ? kRounding : Tolerance{}));
}

TEST(PassCases, Hold) {
  for (const PassCase& entry : pass_cases()) {
    SCOPED_TRACE(entry.place);
    EXPECT_NO_THROW(expect_case(entry));
  }
}

TEST(PassCases, ShowEachPassFiringAndNotFiring) {
  std::set<std::string_view> covered[2];
  for (const PassCase& entry : pass_cases()) covered[entry.fires].insert(entry.passes[0]);
  for (const PassName& pass : pass_names()) {
    // The text form cannot hold its model, so it has a test of its own.
    if (pass.name == "fuse_bcq") continue;
    EXPECT_TRUE(covered[0].contains(pass.name) && covered[1].contains(pass.name)) << pass.name;
  }
}

TEST(PassRegistry, AutoMakesNoCopiesOfLargeSharedWeights) {
  const Model before = parse_model(R"(
    input x: f32[1, 32]  w = random f32[32, 32]
    y = ADD(FULLY_CONNECTED(MUL(FULLY_CONNECTED(x, w), random f32[32]), w), random f32[32])
    output y)");
  Model model = before.clone();
  // As in a file whose tensors share a buffer.
  Node& first = *model.main().node_list()[0];
  model.main().set_use({&first, 1}, model.main().add_value(*first.input(1)));
  apply_passes(model, select_passes({}, true));
  EXPECT_EQ(operator_names(model), "FULLY_CONNECTED MUL FULLY_CONNECTED");
  constexpr std::string_view kNames[] = {"fuse_mul_with_fullyconnected"};
  apply_passes(model, select_passes(kNames, true));
  EXPECT_EQ(operator_names(model), "FULLY_CONNECTED FULLY_CONNECTED");
  EXPECT_TRUE(compute_the_same(before, model, kRounding));
}

TEST(PassRegistry, AutoGivesWayToAPassThatItWouldUndo) {
  constexpr std::string_view kNames[] = {"decompose_hardswish", "fuse_hardswish"};
  Model model = parse_model("input x: f32[3] output HARD_SWISH(x)");
  apply_passes(model, select_passes({kNames, 1}, true));
  EXPECT_EQ(operator_names(model), "ADD MUL MUL");
  EXPECT_THAT([&] { apply_passes(model, select_passes(kNames)); },
              FailsWith("undo each other: decompose_hardswish, fuse_hardswish;"));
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
  EXPECT_EQ(operator_names(after), "CONV_2D MEAN DEQUANTIZE FULLY_CONNECTED ADD");
  EXPECT_EQ(interface_of(after), interface_of(before));
  EXPECT_TRUE(compute_the_same(before, after, kRounding));

  constexpr std::string_view kAlso[] = {"fold_dequantize"};
  apply_passes(after, select_passes(kAlso, true));
  EXPECT_EQ(operator_names(after), "CONV_2D MEAN FULLY_CONNECTED");
  EXPECT_TRUE(compute_the_same(before, after, kRounding));
}

}  // namespace
}  // namespace oned
