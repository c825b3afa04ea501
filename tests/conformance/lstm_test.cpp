#include "core/ops/registry.h"
#include "tests/conformance/conformance.h"

namespace oned {
namespace {

using Lstms = Conformance;

TEST_F(Lstms, InFloatsAndInIntegers) {
  for (int round = 0; round < 40; ++round) {
    const bool is_integer = round % 2 == 1, time_major = between(0, 1) == 1;
    const int64_t batch = between(1, 3), steps = round < 2 ? 100 : between(1, 5),
                  depth = between(1, 9), units = channels();
    const auto four = [&](const char* integers, const Dims& dims, const char* grid) {
      const std::string one = is_integer ? concat(", random", integers, dims, grid)
                                         : concat(", random(-0.3, 0.3) f32", dims);
      return concat(one, one, one, one);
    };
    const DType dtype = is_integer ? DType::kInt8 : DType::kFloat32;
    const std::string state = type(dtype, nullptr, 1);
    const Dims input = {time_major ? steps : batch, time_major ? batch : steps, depth};
    Model model = parse_model(concat(
        "input x: ", type(dtype, &input, 2), "\nvariable state: ", with_dims(state, {batch, units}),
        "\nvariable cell: ", is_integer ? "i16" : "f32", Dims{batch, units},
        is_integer ? " q(0.00048828125, 0)" : "", "\ny: ", state,
        " = UNIDIRECTIONAL_SEQUENCE_LSTM(x", four(" i8", {units, depth}, " q(0.004, 0)"),
        four(" i8", {units, units}, " q(0.002, 0)"), ", _, _, _",
        four("(-9000, 9000) i32", {units}, ""),
        ", _, _, state, cell) {fused_activation_function: TANH, time_major: ", time_major,
        ", cell_clip: ", one_of({0.0, 0.5}), "}\noutput y"));
    if (is_integer)
      model.main().node_list()[0]->encoding.intermediates.assign(5, *model.main().outputs()[0]);
    check(model);
  }
}

}  // namespace
}  // namespace oned
