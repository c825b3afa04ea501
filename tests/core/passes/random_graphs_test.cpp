// Any mix of passes keeps the values and the interface of any graph. ONED_RANDOM_GRAPHS sets how
// many graphs are tried.

#include <cmath>
#include <unordered_map>

#include "backends/reference/reference_backend.h"
#include "core/evaluate/comparison.h"
#include "core/ir/builder.h"
#include "core/ir/text_form.h"
#include "core/ops/arithmetic.h"
#include "core/ops/indexing.h"
#include "core/ops/movement.h"
#include "core/ops/reshaping.h"
#include "core/options/pass_names.h"
#include "core/passes/registry.h"
#include "core/rewrite/driver.h"
#include "tests/core/passes/pass_cases.h"
#include "tests/core/passes/pass_testing.h"

namespace oned {
namespace {

/// Rounding errors grow with the numbers. Graphs whose own run passes this are drawn again, and the
/// others are held to kAllowedError.
constexpr float kLargestNumber = 64;
constexpr double kAllowedError = 1e-4;

bool is_plain(const Value* value) {
  return value->dtype() == DType::kFloat32 && value->shape().is_static() &&
         value->type.elements() > 0;
}

/// Splices the cases' models, near matches included, and spoils some of their patterns with other
/// users, activations and constants.
class RandomGraph {
 public:
  RandomGraph(Graph& graph, std::span<const Graph* const> motifs, Random& random)
      : graph_(graph), builder_(graph), random_(random) {
    for (const Graph* motif : motifs) splice(*motif);
    for (Value* value : graph.value_list()) {
      if (value->producer() && (value->uses().empty() || one_in(16))) graph.add_output(value);
    }
  }

 private:
  bool one_in(int64_t count) { return random_.integer(1, count) == 1; }

  void splice(const Graph& motif) {
    // Rounding ahead of a comparison, a cast or an argmax could rightly change its result.
    const bool is_smooth = std::ranges::all_of(motif.nodes(), [](const Node& node) {
      return std::ranges::all_of(node.outputs(), is_plain);
    });
    varies_constants_ = one_in(2);
    std::unordered_map<const Value*, Value*> twins = {{nullptr, nullptr}};
    for (const Value* input : motif.inputs()) {
      if (input->uses().empty()) continue;
      twins[input] = is_smooth && is_plain(input) && !results_.empty()
                         ? fitted(earlier_result(), input->shape().dims())
                         : builder_.input(graph_.fresh_name("x"), input->type);
    }
    for (const Node& node : motif.nodes()) {
      std::vector<Value*> inputs, outputs;
      for (const Value* input : node.inputs()) {
        if (!twins.contains(input)) twins[input] = varied(*input);
        inputs.push_back(twins[input]);
      }
      if ((node.as<Add>() || node.as<Mul>()) && one_in(2)) std::swap(inputs[0], inputs[1]);
      for (const Value* output : node.outputs()) outputs.push_back(twins[output] = varied(*output));
      graph_.add_node(varied(node.op), inputs, outputs);
      std::ranges::copy_if(outputs, std::back_inserter(results_), is_plain);
    }
  }

  Value* earlier_result() {
    Value* x = one_in(6) ? results_[random_.integer(0, std::ssize(results_) - 1)] : results_.back();
    if (!one_in(5)) return x;
    Dims order;
    for (int axis = 0; axis < x->shape().rank(); ++axis) {
      order.push_back(axis);
      std::swap(order[axis], order[random_.integer(0, axis)]);
    }
    return builder_.add(Transpose{}, {x, builder_.constant(Tensor::of_dims(order))});
  }

  /// Repeats or drops elements if need be.
  Value* fitted(Value* x, const Dims& dims) {
    if (x->shape().dims() == dims) return x;
    const int64_t have = x->type.elements();
    if (have == dims.product())
      return builder_.add(Reshape{}, {x, builder_.constant(Tensor::of_dims(dims))});
    const Tensor picks = random_tensor({DType::kInt32, Shape(dims)}, random_, 0, have - 1);
    x = builder_.add(Reshape{}, {x, builder_.constant(Tensor::of_dims({-1}))});
    return builder_.add(Gather{}, {x, builder_.constant(picks)});
  }

  Value* varied(const Value& value) {
    ValueInfo copy = value;
    copy.name = graph_.fresh_name(value.name);
    if (varies_constants_ && is_float_constant(&value) &&
        (value.type.elements() > 1 || one_in(12))) {
      std::vector<float> numbers(value.data->as<float>().begin(), value.data->as<float>().end());
      for (float& number : numbers) number *= random_.real(0.5, 1.5);
      copy.data = Bytes::of(numbers);
    }
    return graph_.add_value(std::move(copy));
  }

  Operator varied(const Operator& op) {
    if (!one_in(12)) return op;
    Attributes attributes = op.attributes();
    for (Attribute& attribute : attributes) {
      if (attribute.name == "fused_activation_function") attribute.value = random_.integer(0, 3);
    }
    return op.def().create(attributes);
  }

  Graph& graph_;
  Builder builder_;
  Random& random_;
  std::vector<Value*> results_;
  bool varies_constants_ = false;
};

std::vector<Pass> keeping_values(std::vector<Pass> passes) {
  std::erase_if(passes, [](const Pass& pass) { return pass.alters; });
  return passes;
}

/// Those of --auto, or a random share of all, which may be added to the `relevant` ones.
std::vector<Pass> random_passes(std::vector<std::string_view> relevant, Random& random) {
  const int64_t quarters = std::max<int64_t>(random.integer(-1, 5), 0);
  if (quarters == 5) return select_passes({}, true);
  std::vector<std::string_view> names = std::move(relevant);
  if (quarters > 1) names.clear();
  for (const PassName& pass : pass_names()) {
    if (random.integer(1, 4) <= quarters) names.push_back(pass.name);
  }
  std::erase(names, random.integer(0, 1) == 0 ? "fuse_hardswish" : "decompose_hardswish");
  return keeping_values(select_passes(names));
}

TEST(RandomGraphs, AnyMixOfPassesKeepsTheValuesAndReachesAFixedPoint) {
  const char* wanted = std::getenv("ONED_RANDOM_GRAPHS");
  const int64_t graphs = wanted != nullptr ? std::stoll(wanted) : 3000;
  const std::vector<PassCase> cases = pass_cases();
  std::vector<Model> models;
  models.reserve(cases.size());
  for (const PassCase& entry : cases) models.push_back(parse_model(entry.model));
  const Runner runner{Backends({{"reference", make_reference_backend()}})};

  std::map<std::string_view, int64_t> fired;
  double largest_error = 0;
  uint64_t seed = 0;
  for (int64_t done = 0; done < graphs; ++seed) {
    Random random(seed);
    std::vector<const Graph*> motifs;
    std::vector<std::string_view> relevant;
    for (int64_t left = random.integer(2, 5); left > 0; --left) {
      const int64_t index = random.integer(0, std::ssize(cases) - 1);
      motifs.push_back(&models[index].main());
      relevant.push_back(cases[index].passes[0]);
    }
    Model before;
    const RandomGraph generator(before.graphs.emplace_back(), motifs, random);
    const Probe probe{random_inputs(before.main(), seed, 5)};
    bool is_tame = true;
    const auto expected =
        runner.run(before, probe, [&](const Value& value, const TensorView& data) {
          if (value.dtype() != DType::kFloat32) return;
          for (const float x : data.as<float>()) is_tame &= std::abs(x) <= kLargestNumber;
        });
    if (!is_tame) continue;
    ++done;

    const std::vector<Pass> passes = random_passes(relevant, random);
    Model after = before.clone();
    const auto story = [&] {
      return concat("seed ", seed, "\n", to_text(before), "became\n", to_text(after));
    };
    try {
      for (const auto& [pass, count] : apply_passes(after, passes).fired) fired[pass] += count;
      const std::vector<Tensor> actual = runner.run(after, probe);
      for (size_t i = 0; i < expected.size(); ++i) {
        // As a share of the output's magnitude, or of 1: that of the numbers that it comes from.
        const Difference difference = Difference::between(expected[i], actual[i]);
        const double error = std::min(difference.relative, difference.max_error);
        largest_error = std::max(largest_error, error);
        ASSERT_LE(error, kAllowedError) << "output " << i << ", " << story();
      }
      ASSERT_EQ(interface_of(after), interface_of(before)) << story();
      ASSERT_TRUE(apply_passes(after, passes).fired.empty()) << story();
    } catch (const Error& error) {
      FAIL() << error.what() << ", " << story();
    }
  }
  for (const Pass& pass : keeping_values(all_passes()))
    EXPECT_TRUE(fired.contains(pass.name)) << pass.name;
  const auto rarest =
      std::ranges::min_element(fired, {}, [](const auto& entry) { return entry.second; });
  std::cout << graphs << " graphs of " << seed << " drawn; largest error " << largest_error << "; "
            << fired.size() << " passes fired, the rarest " << rarest->second
            << " times: " << rarest->first << "\n";
}

}  // namespace
}  // namespace oned
