#include "tests/conformance/conformance.h"

namespace oned {
namespace {

ONED_CONFORMANCE_SUITE(Reductions);

TEST_P(Reductions, Pools) {
  for (int round = 0; round < 100; ++round) {
    const bool pads = between(0, 1) == 1;
    const Dims input = {between(1, 2), between(4, round < 4 ? 60 : 8), between(4, 12), channels()};
    const std::string any_shape = result();
    const std::string x = with_dims(any_shape, input);
    check(concat("input x: ", x, "\ny: ", between(0, 1) == 1 ? any_shape : result(), " = ",
                 one_of({"AVERAGE_POOL_2D", "MAX_POOL_2D"}),
                 "(x) {padding: ", pads ? "SAME" : "VALID", ", stride_h: ", between(1, 3),
                 ", stride_w: ", between(1, 3), ", filter_height: ", between(1, pads ? 9 : 4),
                 ", filter_width: ", between(1, pads ? 9 : 4), ", ", activation(), "}\noutput y"));
  }
}

TEST_P(Reductions, MeansOverNeighbouringAxes) {
  for (int round = 0; round < 80; ++round) {
    const Dims input = round == 0 ? Dims{2, 14, 14, 200} : some_dims(1, 5);
    const int64_t first = round == 0 ? 1 : between(0, input.size() - 1);
    std::vector<int64_t> axes;
    for (int64_t axis = round == 0 ? 2 : between(first, input.size() - 1); axis >= first; --axis) {
      axes.push_back(axis - between(0, 1) * input.size());
    }
    // An offset keeps float means away from zero, where no relative tolerance can hold.
    const Tensor x = is_float() ? random_tensor({GetParam(), Shape(input)}, random_, 0, 1)
                                : random_tensor({GetParam(), Shape(input)}, random_);
    check(concat("input x: ", type(input), "\ny: ", result(0.5), " = MEAN(x, i32[", axes.size(),
                 "] {", join(axes), "}) {keep_dims: ", between(0, 1), "}\noutput y"),
          {x});
  }
}

}  // namespace
}  // namespace oned
