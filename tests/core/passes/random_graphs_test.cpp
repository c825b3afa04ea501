// Any mix of passes keeps the values and the interface of any graph.

#include <set>

#include "core/ir/builder.h"
#include "core/ir/text_form.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/convolution.h"
#include "core/ops/fully_connected.h"
#include "core/ops/movement.h"
#include "core/ops/reshaping.h"
#include "core/passes/registry.h"
#include "core/rewrite/driver.h"
#include "tests/core/passes/pass_testing.h"

namespace oned {
namespace {

/// Mostly chains, so that patterns form, with some branches and extra outputs to spoil them.
class RandomGraph {
 public:
  RandomGraph(Graph& graph, Random& random) : builder_(graph), random_(random) {
    std::vector<Value*> values = {builder_.input("x", {.shape = {1, 2, 2, 4}})};
    for (int64_t left = random_.integer(3, 12); left > 0; --left) {
      Value* from = one_in(8) ? values[random_.integer(0, std::ssize(values) - 1)] : values.back();
      values.push_back(step(from));
      if (left == 1 || one_in(8)) graph.add_output(values.back());
    }
  }

 private:
  bool one_in(int64_t count) { return random_.integer(1, count) == 1; }
  Value* constant(const Dims& dims) {
    return builder_.constant(random_tensor({.shape = Shape(dims)}, random_));
  }
  Value* bias(int64_t size) { return one_in(3) ? nullptr : constant({size}); }
  template <class T>
  T activated() {
    T op;
    if (one_in(5)) op.activation = static_cast<Activation>(random_.integer(1, 3));
    return op;
  }

  Dims shuffled(Dims values) {
    for (int i = 1; i < values.size(); ++i) std::swap(values[i], values[random_.integer(0, i)]);
    return values;
  }

  /// Any sizes of that rank, for a power of two of elements.
  Dims sizes(int64_t elements, int rank) {
    Dims dims = Dims::filled(rank, 1);
    for (; elements > 1; elements /= 2) dims[random_.integer(0, rank - 1)] *= 2;
    return dims;
  }

  Value* step(Value* x) {
    const Dims dims = x->shape().dims();
    const int64_t depth = dims.back();
    switch (random_.integer(0, 9)) {
      case 0:
        return builder_.add(activated<Conv2D>(), {x, constant({depth, 1, 2, depth}), bias(depth)});
      case 1:
        return builder_.add(activated<DepthwiseConv2D>(),
                            {x, constant({1, 2, 2, depth}), bias(depth)});
      case 2: {
        auto op = activated<FullyConnected>();
        op.keep_num_dims = true;
        return builder_.add(op, {x, constant({depth, depth}), bias(depth)});
      }
      case 3:
        x = builder_.add(activated<Mul>(), {x, constant(dims.from(random_.integer(2, 4)))});
        if (one_in(3)) return x;
        [[fallthrough]];  // As in a batch normalization.
      case 4:
        return builder_.add(activated<Add>(), {constant(dims.from(random_.integer(2, 4))), x});
      case 5:
        return builder_.add(one_in(2) ? Operator(Relu{}) : ReluN1To1{}, {x});
      case 6:
      case 7:
        return builder_.add(Reshape{},
                            {x, builder_.constant(Tensor::of_dims(
                                    one_in(3) ? Dims{1, 2, 2, 4} : sizes(dims.product(), 4)))});
      default:
        return builder_.add(Transpose{},
                            {x, builder_.constant(Tensor::of_dims(shuffled({0, 1, 2, 3})))});
    }
  }

  Builder builder_;
  Random& random_;
};

TEST(RandomGraphs, AnyMixOfPassesKeepsTheValuesAndReachesAFixedPoint) {
  std::set<std::string_view> fired;
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    Model before;
    RandomGraph(before.graphs.emplace_back(), random);
    std::vector<Pass> passes = all_passes();
    std::erase_if(passes, [&](const Pass&) { return random.integer(0, 2) == 0; });

    Model after = before.clone();
    for (const auto& [pass, count] : apply_passes(after, passes).fired) fired.insert(pass);
    ASSERT_EQ(interface_of(after), interface_of(before)) << to_text(before);
    ASSERT_TRUE(compute_the_same(before, after, {.relative = 1e-4})) << to_text(before);
    ASSERT_TRUE(apply_passes(after, passes).fired.empty()) << to_text(before);
  }
  for (const Pass& pass : all_passes()) {
    if (!pass.name.starts_with("fuse_") && !pass.name.starts_with("remove_")) continue;
    EXPECT_TRUE(fired.contains(pass.name)) << pass.name;
  }
}

}  // namespace
}  // namespace oned
