#include "tests/core/passes/pass_testing.h"

#include "core/ir/text_form.h"
#include "core/passes/registry.h"
#include "core/rewrite/driver.h"

namespace oned {

std::string interface_of(const Model& model) {
  std::string text;
  for (const Value* in : model.main().inputs()) text += concat("input ", in->name, in->type, "\n");
  for (const Value* out : model.main().outputs()) text += concat(out->name, out->type, "\n");
  return text;
}

Model expect_rewrite(std::string_view pass, std::string_view text, std::string_view operators,
                     Tolerance tolerance) {
  SCOPED_TRACE(concat(pass, " on ", text));
  const Model before = parse_model(text);
  Model after = before.clone();
  EXPECT_TRUE(apply_passes(after, select_passes({&pass, 1})).fired.contains(pass));
  EXPECT_EQ(operator_names(after), operators);
  EXPECT_EQ(interface_of(after), interface_of(before));
  // Parsed anew, because `before` shares the constants that a faulty pass might have edited.
  EXPECT_TRUE(compute_the_same(parse_model(text), after, tolerance));
  return after;
}

void expect_decline(std::string_view pass, std::string_view text, std::string_view reason) {
  SCOPED_TRACE(concat(pass, " on ", text));
  Model model = parse_model(text);
  const std::string before = to_text(model);
  const RewriteReport report = apply_passes(model, select_passes({&pass, 1}));
  EXPECT_EQ(to_text(model), before);
  EXPECT_EQ(report.declines.empty() ? "" : report.declines[0].reason, reason);
}

void expect_no_match(std::string_view pass, std::string_view text) {
  expect_decline(pass, text, "");
}

}  // namespace oned
