#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/ir/model.h"
#include "core/ops/registry.h"

namespace oned {

/// The main graph's operators in order, separated by spaces.
std::string operator_names(const Model& model);

/// The elements as stored, without dequantizing.
std::vector<double> numbers(const Tensor& tensor);

std::vector<Tensor> run_on_reference(const Model& model, const std::vector<Tensor>& inputs = {});

struct Tolerance {
  /// For floats, as a share of the expected tensor's largest magnitude.
  double relative = 0;
  /// For integers.
  int steps = 0;
};

/// Types, shapes and elements. Infinities and NaNs must be in the same places.
testing::AssertionResult tensors_match(const Tensor& expected, const Tensor& actual,
                                       Tolerance tolerance = {});

/// Runs both models on `reference` with the same seeded inputs. Unknown sizes become 5.
testing::AssertionResult compute_the_same(const Model& before, const Model& after,
                                          Tolerance tolerance = {});

}  // namespace oned
