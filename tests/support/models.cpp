#include "tests/support/models.h"

#include <cmath>

#include "backends/reference/reference_backend.h"
#include "core/runtime/session.h"

namespace oned {

std::string operator_names(const Model& model) {
  std::vector<std::string_view> names;
  for (const Node& node : model.main().nodes()) names.push_back(node.op.name());
  return join(names, " ");
}

std::vector<double> numbers(const Tensor& tensor) {
  std::vector<double> all(tensor.type.elements());
  for (size_t i = 0; i < all.size(); ++i) all[i] = number_at(tensor.view(), i);
  return all;
}

std::vector<Tensor> run_on_reference(const Model& model, const std::vector<Tensor>& inputs) {
  return run_model(model, inputs, Backends({{"reference", make_reference_backend()}}));
}

testing::AssertionResult tensors_match(const Tensor& expected, const Tensor& actual,
                                       Tolerance tolerance) {
  const TensorType &want = expected.type, &got = actual.type;
  if (want.dtype != got.dtype || !want.shape.same_as(got.shape) ||
      want.quantization != got.quantization) {
    return testing::AssertionFailure() << concat("expected ", want, ", but got ", got);
  }
  const std::vector<double> theirs = numbers(expected), ours = numbers(actual);
  double largest = 0;
  for (const double x : theirs) largest = std::max(largest, std::isfinite(x) ? std::abs(x) : 0);
  const double allowed = is_float(want.dtype) ? tolerance.relative * largest : tolerance.steps;
  for (size_t i = 0; i < ours.size(); ++i) {
    if (ours[i] == theirs[i] || (std::isnan(ours[i]) && std::isnan(theirs[i]))) continue;
    if (std::abs(ours[i] - theirs[i]) <= allowed) continue;
    return testing::AssertionFailure() << concat("element ", i, " of ", want.shape, " is ", ours[i],
                                                 ", not ", theirs[i], " within ", allowed);
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult compute_the_same(const Model& before, const Model& after,
                                          Tolerance tolerance) {
  const std::vector<Tensor> inputs = random_inputs(before.main(), 1, 5);
  const std::vector<Tensor> expected = run_on_reference(before, inputs);
  const std::vector<Tensor> actual = run_on_reference(after, inputs);
  if (expected.size() != actual.size()) {
    return testing::AssertionFailure() << actual.size() << " outputs, not " << expected.size();
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    testing::AssertionResult result = tensors_match(expected[i], actual[i], tolerance);
    if (!result) return result << " (output " << i << ")";
  }
  return testing::AssertionSuccess();
}

}  // namespace oned
