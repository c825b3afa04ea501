#include "core/passes/tflite_lowering.h"

#include "core/ir/builder.h"
#include "core/ir/text_form.h"
#include "tests/support/models.h"

namespace oned {
namespace {

TEST(TfliteLowering, LeavesACustomOperatorThatBearsABuiltinsName) {
  constexpr int32_t kCustomCode = 32;
  for (const char* name : {"ADD", "NEG", "SOFTMAX"}) {
    Model model = parse_model("input x: i8[2] q(0.5, 0) output x");
    Value* x = model.main().inputs()[0];
    const Opaque custom{.name = name, .builtin_code = kCustomCode};
    model.main().add_output(Builder(model.main()).add_node(custom, {x}, {x->type})->output());
    EXPECT_TRUE(lower_for_tflite(model).empty());
    EXPECT_EQ(operator_names(model), name);
  }
}

}  // namespace
}  // namespace oned
