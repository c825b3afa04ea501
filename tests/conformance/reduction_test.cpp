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

TEST_P(Reductions, OverNeighbouringAxes) {
  for (int round = 0; round < 160; ++round) {
    const Dims input = round == 0 ? Dims{2, 14, 14, 200} : some_dims(1, 5);
    const int64_t first = round == 0 ? 1 : between(0, input.size() - 1);
    std::vector<int64_t> axes;
    for (int64_t axis = round == 0 ? 2 : between(first, input.size() - 1); axis >= first; --axis) {
      axes.push_back(axis - between(0, 1) * input.size());
    }
    // An offset keeps float means away from zero, where no relative tolerance can hold.
    const Tensor x = is_float() ? random_tensor({GetParam(), Shape(input)}, random_, 0, 1)
                                : random_tensor({GetParam(), Shape(input)}, random_);
    check(concat("input x: ", type(input), "\ny: ", result(0.5), " = ",
                 one_of({"MEAN", "MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"}), "(x, i32[",
                 axes.size(), "] {", join(axes), "}) {keep_dims: ", between(0, 1), "}\noutput y"),
          {x});
  }
}

TEST_P(Reductions, NormalizationsOfEachType) {
  for (const int64_t depth : {3, 16, 41}) {
    for (const std::string& call :
         {concat("INSTANCE_NORM(x, ", factors(depth), ", ", factors(depth), ") {epsilon: 0.001, ",
                 activation(), "}"),
          concat("RMS_NORM(x, ", factors(depth), ") {epsilon: 0.001}"),
          concat("L2_NORMALIZATION(x)"), concat("LOG_SOFTMAX(x)")}) {
      check(concat("input x: ", type({2, 13, 11, depth}), "\ny: ", result(3), " = ", call,
                   "\noutput y"));
    }
  }
}

using Normalizations = Conformance;

TEST_F(Normalizations, ALogSoftmaxKeepsTinyLogarithms) {
  check("input x: f32[2]  output SLICE(LOG_SOFTMAX(x), i32[1] {0}, i32[1] {1})",
        {Tensor::of<float>({2}, {20, 0})});
}

TEST_F(Normalizations, OfRowsAndOfChannels) {
  for (const int64_t depth : {2, 7, 16, 40, 301}) {
    const std::string factors = concat("random f32[", depth, "]");
    for (const std::string& call : {concat("INSTANCE_NORM(x, ", factors, ", ", factors,
                                           ") {epsilon: 0.001, ", activation(), "}"),
                                    concat("RELU(RMS_NORM(x, ", factors, ") {epsilon: 0.001})"),
                                    concat("L2_NORMALIZATION(x)"), concat("LOG_SOFTMAX(x)")}) {
      check(concat("input x: f32[2, 13, 11, ", depth, "]\noutput ", call));
    }
  }
}

TEST_F(Normalizations, RopeBroadcastsItsTables) {
  for (const char* mode : {"GPT_NEOX", "GPT_J"}) {
    for (const char* tables : {"random f32[24], random f32[5, 24]", "random f32[2, 1, 5, 24], x"}) {
      check(concat("input x: f32[2, 3, 5, 24] output ROPE(x, ", tables, ") {mode: ", mode, "}"));
    }
  }
}

TEST_F(Normalizations, ALayerNormalizationIsOneTask) {
  for (const int64_t depth : {2, 7, 16, 40, 301}) {
    const auto model = [&](int axis, std::string_view more) {
      return concat("input x: f32[3, ", depth, ", ", depth, "]  centred = SUB(x, MEAN(x, i32[1] {",
                    axis, "}) {keep_dims: 1})", "  output ADD(random f32[", depth,
                    "], RMS_NORM(centred, random f32[", depth, "]) {epsilon: 0.01}) ", more);
    };
    for (const std::string& text : {model(-1, ""), model(1, ""), model(2, "output centred")})
      check(text);
    EXPECT_EQ(tasks_on_cpu(model(-1, "")), "MEAN+SUB+RMS_NORM+ADD");
  }
}

}  // namespace
}  // namespace oned
