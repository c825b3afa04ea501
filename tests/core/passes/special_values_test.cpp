// The cases of each pass again, on the inputs that random data never has.

#include <limits>

#include "core/ir/text_form.h"
#include "core/options/pass_names.h"
#include "core/passes/registry.h"
#include "core/rewrite/driver.h"
#include "core/runtime/session.h"
#include "tests/core/passes/pass_cases.h"
#include "tests/core/passes/pass_testing.h"

namespace oned {
namespace {

using Limits = std::numeric_limits<float>;

bool is_any(std::string_view /*pass*/) { return true; }

/// Compares the outputs before and after each case of the chosen passes that should keep them,
/// wherever the model takes the inputs. Returns how many did.
int expect_the_same_on(const std::function<std::vector<Tensor>(const Graph&)>& inputs_for,
                       bool (*is_chosen)(std::string_view pass) = is_any) {
  int compared = 0;
  for (const PassCase& entry : pass_cases()) {
    if (!entry.fires || !entry.equivalent.empty()) continue;
    if (!std::ranges::all_of(entry.passes, is_chosen)) continue;
    SCOPED_TRACE(concat(entry.place, ' ', entry.passes[0]));
    const Model before = parse_model(entry.model);
    const std::vector<Tensor> inputs = inputs_for(before.main());
    std::vector<Tensor> expected, actual;
    try {
      expected = run_on_reference(before, inputs);
    } catch (const Error&) {
      continue;
    }
    Model after = before.clone();
    apply_passes(after, select_passes(entry.passes));
    EXPECT_NO_THROW(actual = run_on_reference(after, inputs));
    for (size_t i = 0; i < actual.size(); ++i)
      EXPECT_TRUE(tensors_match(expected[i], actual[i], kRounding));
    ++compared;
  }
  return compared;
}

/// Seeded inputs, with `special` in the middle of each float one.
auto holding(float special) {
  return [special](const Graph& graph) {
    std::vector<Tensor> inputs = random_inputs(graph, 1, 5);
    for (Tensor& input : inputs) {
      if (input.type.dtype != DType::kFloat32 || input.data.empty()) continue;
      std::vector<float> numbers(input.data.as<float>().begin(), input.data.as<float>().end());
      numbers[numbers.size() / 2] = special;
      input.data = Bytes::of(numbers);
    }
    return inputs;
  };
}

TEST(SpecialValues, NanReachesTheSameOutputs) {
  // MAXIMUM, MINIMUM and pools drop a NaN or keep it by its place. These
  // passes add or remove one of them.
  static constexpr std::string_view kComparing[] = {
      "resolve_customop_max_pool_with_argmax", "transform_min_max_to_relu6",
      "transform_min_relu_to_relu6", "unroll_unidirseqlstm"};
  const auto compares_nothing = [](std::string_view pass) {
    return std::ranges::count(kComparing, pass) == 0;
  };
  EXPECT_GT(expect_the_same_on(holding(Limits::quiet_NaN()), compares_nothing), 100);
}

TEST(SpecialValues, ZerosOfEitherSignGiveEqualOutputs) {
  for (const float zero : {0.F, -0.F}) EXPECT_GT(expect_the_same_on(holding(zero)), 100);
}

TEST(SpecialValues, ExactPassesKeepInfinities) {
  const auto is_exact = [](std::string_view pass) {
    return find_pass(pass).result == PassResult::kExact;
  };
  for (const float end : {Limits::infinity(), -Limits::infinity()})
    EXPECT_GT(expect_the_same_on(holding(end), is_exact), 50);
}

TEST(SpecialValues, AnUnknownSizeMayTurnOutToBeZeroOrOne) {
  for (const int64_t size : {0, 1}) {
    const auto sized = [size](const Graph& graph) { return random_inputs(graph, 1, size); };
    EXPECT_GT(expect_the_same_on(sized), 100);
  }
}

}  // namespace
}  // namespace oned
