#include "tests/conformance/conformance.h"

namespace oned {
namespace {

ONED_CONFORMANCE_SUITE(Movement);

TEST_P(Movement, Pad) {
  for (int round = 0; round < 80; ++round) {
    const Dims input = round == 0 ? Dims{1, 90, 90, 40} : some_dims(1, 5);
    std::vector<int64_t> paddings(2 * input.size());
    for (int64_t& padding : paddings) padding = one_of({0, 0, 0, 1, 3});
    check(concat("input x: ", type(input), "\ny", round % 3 == 1 ? ": " + result() : "",
                 " = PAD(x, i32[", input.size(), ", 2] {", join(paddings), "})\noutput y"));
  }
}

TEST_P(Movement, Concatenation) {
  for (int round = 0; round < 60; ++round) {
    Dims dims = round == 0 ? Dims{90, 90, 40} : some_dims(1, 4);
    const int axis = round == 0 ? 1 : static_cast<int>(between(0, dims.size() - 1));
    const std::string first = type(dims);
    dims[axis] = between(0, 9);
    check(concat("input a: ", first, "\ninput b: ", type(dims), "\ny: ", result(),
                 " = CONCATENATION(a, b, a) {axis: ", axis - between(0, 1) * dims.size(), ", ",
                 activation(), "}\noutput y"));
  }
}

TEST_P(Movement, ReshapeAndSqueezeShareTheirInput) {
  check(concat("input x: ", type({2, 1, 6}), "\noutput RESHAPE(SQUEEZE(x), i32[2] {-1, 4})"));
}

}  // namespace
}  // namespace oned
