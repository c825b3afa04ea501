#include <cmath>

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

TEST_P(Movement, Gather) {
  for (int round = 0; round < 40; ++round) {
    const Dims dims = round == 0 ? Dims{9, 90, 400} : some_dims(1, 4);
    const int axis = static_cast<int>(between(0, dims.size() - 1));
    std::vector<int64_t> indices(6);
    for (int64_t& index : indices) index = between(0, dims[axis] - 1);
    const std::string grid = result();
    check(concat("input x: ", with_dims(grid, dims), "\ny: ", grid, " = GATHER(x, ",
                 one_of({"i32", "i64"}), "[2, 3] {", join(indices), "}) {axis: ", axis,
                 "}\noutput y"));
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

TEST_P(Movement, Transposes) {
  for (int round = 0; round < 80; ++round) {
    const Dims dims = round < 6 ? Dims{41, 50, 67} : some_dims(1, 5);
    std::vector<int64_t> order;
    for (int axis = 0; axis < dims.size(); ++axis)
      order.insert(order.begin() + between(0, axis), axis);
    check(concat("input x: ", type(dims), "\noutput TRANSPOSE(x, i32[", order.size(), "] {",
                 join(order), "})"));
  }
}

TEST_P(Movement, Slices) {
  for (int round = 0; round < 80; ++round) {
    const Dims dims = some_dims(1, 4);
    Dims begin, end, steps, sizes;
    for (const int64_t size : dims) {
      begin.push_back(between(0, 1) * between(0, size - 1));
      steps.push_back(one_of({1, 1, 2, -1}));
      end.push_back(steps.back() > 0 ? size : -size - 1);
      sizes.push_back(between(1, size - begin.back()));
    }
    const auto list = [](const Dims& values) {
      return concat(", i32[", values.size(), "] {", join(values), "}");
    };
    check(concat("input x: ", type(dims), "\noutput SLICE(x", list(begin), list(sizes), ")"));
    check(concat("input x: ", type(dims), "\noutput STRIDED_SLICE(x", list(begin), list(end),
                 list(steps), ")"));
  }
}

TEST_P(Movement, SplitsStacksAndBlocks) {
  const std::string part = result();
  for (const std::string& rest :
       {concat("a: ", part, ", y: ", part, " = SPLIT(i32[] {-2}, x) {num_splits: 2}"),
        concat("a: ", part, ", y: ", part,
               " = SPLIT_V(x, i32[2] {3, -1}, i32[] {3}) {num_splits: 2}"),
        concat("a: ", part, ", y: ", part, " = UNPACK(x) {num: 2, axis: 1}"),
        concat("y = PACK(x, x, x) {values_count: 3, axis: -2}"),
        concat("y = DEPTH_TO_SPACE(x) {block_size: 2}"),
        concat("y = SPACE_TO_DEPTH(x) {block_size: 2}"),
        concat("y = BROADCAST_TO(x, i32[5] {2, 3, 2, 6, 8})")}) {
    check(concat("input x: ", with_dims(part, {3, 2, 6, 8}), "\n", rest, "\noutput y"));
  }
}

TEST_P(Movement, Resizes) {
  check("input x: i8[1, 2, 2, 3] q(1, 2147483647)  output RESIZE_BILINEAR(x, i32[2] {3, 3})");
  for (int round = 0; round < 60; ++round) {
    const std::string scale = result();
    check(concat("input x: ", with_dims(scale, {2, between(1, 9), between(1, 9), channels()}),
                 "\ny: ", scale, " = ", one_of({"RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"}),
                 "(x, i32[2] {", between(1, 30), ", ", between(1, 30), "}) ",
                 one_of({"", "{align_corners: 1}", "{half_pixel_centers: 1}"}), "\noutput y"));
  }
}

TEST_P(Movement, ChangesOfScale) {
  for (const std::string& call :
       {concat("SLICE(x, i32[4] {0, 1, 0, 2}, i32[4] {2, 3, 6, 5})"),
        concat("TRANSPOSE(x, i32[4] {3, 1, 0, 2})"), concat("GATHER(x, i32[2] {1, 0})"),
        concat("RESIZE_BILINEAR(x, i32[2] {7, 9})"),
        concat("RESIZE_NEAREST_NEIGHBOR(x, i32[2] {9, 7})"),
        concat("DEPTH_TO_SPACE(x) {block_size: 2}")}) {
    check(
        concat("input x: ", type({2, 4, 6, 20}), "\ny: ", result(0.8), " = ", call, "\noutput y"));
  }
  check(concat("input x: ", type({2, 20}), "\na: ", result(), ", y: ", result(),
               " = UNPACK(x) {num: 2}\noutput y"));
}

using Selection = Conformance;

TEST_F(Selection, BroadcastsAllThreeOperands) {
  for (int round = 0; round < 40; ++round) {
    const Dims dims = round == 0 ? Dims{90, 3, 400} : some_dims(0, 4);
    const auto some_of = [&] {
      Dims part;
      for (const int64_t size : dims.from(static_cast<int>(between(0, dims.size() / 2))))
        part.push_back(one_of({size, size, int64_t{1}}));
      return part;
    };
    check(concat("input c: bool", some_of(), " input a: f32", some_of(), " input b: f32", some_of(),
                 " output SELECT_V2(c, a, b)"));
  }
}

TEST_F(Selection, ReplacesNaNInOnePass) {
  const std::string text = "input x: f32[7] output SELECT_V2(NOT_EQUAL(x, x), f32[] {2}, x)";
  EXPECT_EQ(tasks_on_cpu(text), "NOT_EQUAL+SELECT_V2");
  check(text, {Tensor::of<float>({7}, {1, NAN, -3, 4, 5, NAN, 0})});
}

}  // namespace
}  // namespace oned
