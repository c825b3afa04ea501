#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

#include "core/base/random.h"
#include "core/ir/model.h"
#include "tests/support/models.h"

namespace oned {

/// A test for each element type. It writes seeded models as text, and has every tuned backend and
/// instruction set run them.
class Conformance : public testing::TestWithParam<DType> {
 protected:
  bool is_float() const { return GetParam() == DType::kFloat32; }
  int64_t between(int64_t low, int64_t high) { return random_.integer(low, high); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  /// Sizes around the widths of vectors and panels.
  int64_t channels() { return one_of({1, 2, 3, 4, 7, 8, 9, 16, 17, 24, 32, 40, 48, 65}); }
  std::string activation();
  Dims some_dims(int64_t min_rank, int64_t max_rank);

  /// The tested element type. If quantized, it holds about [-reach, reach].
  std::string type(const Dims& dims, double reach = 1) { return type(GetParam(), &dims, reach); }
  /// For an output, whose shape is inferred.
  std::string result(double reach = 1) { return type(GetParam(), nullptr, reach); }
  /// A result()'s type with a shape, for an input on the same scale.
  static std::string with_dims(std::string result, const Dims& dims) {
    return result.insert(std::min(result.find(' '), result.size()), concat(dims));
  }
  std::string type(DType dtype, const Dims* dims, double reach);
  /// Constants with a scale for each value, as ONE quantizes PRELU's and INSTANCE_NORM's.
  std::string factors(int64_t count);
  /// Weights and, mostly, a bias, which keep outputs within about [-1, 1].
  std::string weights_and_bias(const Dims& dims, int channel_axis, int64_t terms);

  /// Every backend takes all of the model itself, and agrees with `reference`: floats to 1e-5 of
  /// the largest, integers to a step. All their variants and thread counts give the same bits, and
  /// all instruction sets the same integers, and in their exact forms the same floats.
  static void check(const std::string& text, std::vector<Tensor> inputs = {});
  static void check(const Model& model, std::vector<Tensor> inputs = {});
  /// On every instruction set, each variant gives the bits that the operators give one by one.
  static void check_fused(const std::string& text);
  /// The types of the tasks that `cpu` makes of the model, separated by spaces.
  static std::string tasks_on_cpu(const std::string& text);

  Random random_{7};
};

#define ONED_CONFORMANCE_SUITE(Suite)                                                        \
  using Suite = Conformance; /* NOLINT(bugprone-macro-parentheses) */                        \
  INSTANTIATE_TEST_SUITE_P(                                                                  \
      , Suite, testing::Values(DType::kFloat32, DType::kInt8, DType::kUInt8, DType::kInt16), \
      testing::PrintToStringParamName())

}  // namespace oned
