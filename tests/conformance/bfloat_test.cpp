#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/dispatch.h"
#include "core/runtime/session.h"
#include "tests/conformance/conformance.h"

namespace oned {
namespace cpu {
extern const KernelTable kAvx512VnniStandIn;
extern const BfloatKernels kAvx512BfloatStandIn;
}  // namespace cpu
namespace {

Tensor run_with(const Model& model, const std::vector<Tensor>& inputs, bool is_asked_for) {
  const std::shared_ptr<const Backend> backend =
      make_cpu_backend()->has_bfloat16()
          ? make_cpu_backend()
          : make_cpu_backend(cpu::kAvx512VnniStandIn, &cpu::kAvx512BfloatStandIn);
  return run_model(model, inputs,
                   Backends({{"cpu", backend}}).configured({.bfloat16 = is_asked_for}), 2)[0];
}

TEST(Bfloat16, RoundsBothFactorsToNearestEvenAndOnlyOnRequest) {
  const Model model =
      parse_model("input x: f32[1, 2] output FULLY_CONNECTED(x, f32[2, 2] {1, 0, 0, 1.01171875})");
  const std::vector inputs = {Tensor::of<float>({1, 2}, {1.00390625F, 2})};
  EXPECT_EQ(numbers(run_with(model, inputs, true)), (std::vector{1.0, 2.03125}));
  EXPECT_EQ(numbers(run_with(model, inputs, false)), (std::vector{1.00390625, 2.0234375}));
}

TEST(Bfloat16, LayersStayWithinItsPrecision) {
  for (const char* text :
       {"input x: f32[2, 9, 7, 6] output CONV_2D(x, random f32[21, 3, 3, 6]) {stride_w: 2}",
        "input x: f32[1, 5, 5, 3] output CONV_2D(x, random f32[70, 3, 3, 3])",
        "input x: f32[11, 50] output ADD(FULLY_CONNECTED(x, random f32[50, 50]), x)",
        R"(input x: f32[1, 24, 5, 4]
           wide = DEPTHWISE_CONV_2D(CONV_2D(x, random f32[18, 1, 1, 4]), random f32[1, 3, 3, 18])
           output CONV_2D(wide, random f32[4, 1, 1, 18]))"}) {
    const Model model = parse_model(text);
    const std::vector<Tensor> inputs = random_inputs(model.main());
    // Each of up to four roundings is off by at most 2^-9.
    EXPECT_TRUE(tensors_match(run_on_reference(model, inputs)[0], run_with(model, inputs, true),
                              {.relative = 0x1p-7}))
        << text;
  }
}

}  // namespace
}  // namespace oned
