#include <thread>

#include "backends/reference/reference_backend.h"
#include "core/ops/activation.h"
#include "core/runtime/plan.h"
#include "core/runtime/session.h"
#include "tests/support/errors.h"
#include "tests/support/models.h"

namespace oned {
namespace {

using testing::Each;
using testing::ElementsAre;

/// Adds 1 in place, an element per tile, so that a tile that runs twice, early or never shows.
class Increment : public Kernel {
 public:
  Increment(int64_t elements, bool is_slow) : elements_(elements), is_slow_(is_slow) {}
  std::string name() const override { return is_slow_ ? "slow" : "fast"; }
  int64_t tiles() const override { return elements_; }
  void run(const Operands& io, int64_t tile, std::byte*) const override {
    require(io.input<float>()[tile] >= 0, "negative element");
    if (is_slow_) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    io.output<float>()[tile] = io.input<float>()[tile] + 1;
  }

 private:
  int64_t elements_;
  bool is_slow_;
};

/// Runs RELU as an Increment, and RELU6 as one that has a slow first variant.
class FakeBackend : public Backend {
 public:
  std::optional<Claim> claim(const Node& node, Fusion) const override {
    if (!node.as<Relu>() && !node.as<Relu6>()) return std::nullopt;
    return Claim{{&node}, {node.input(0)}, {0}, [&node](const Preparation&) {
                   const int64_t elements = node.output()->type.elements();
                   return Variants{std::make_shared<Increment>(elements, node.as<Relu6>()),
                                   std::make_shared<Increment>(elements, false)};
                 }};
  }
};

Backends fake() {
  return Backends(
      {{"fake", std::make_shared<FakeBackend>()}, {"reference", make_reference_backend()}});
}

Model chain(int length) {
  std::string expression = "x";
  for (int i = 0; i < length; ++i) expression = concat("RELU(", expression, ")");
  return parse_model("input x: f32[n]\noutput " + expression);
}

TEST(LinearExecutor, RunsEachTileOnceAndTasksInOrder) {
  const Model model = chain(20);
  for (const int threads : {1, 2, 5}) {
    Session session(std::make_shared<Program>(model, fake(), ProgramOptions{threads}));
    for (const int size : {1, 2, 3, 100, 100, 100}) {
      const std::vector inputs = {Tensor::of({size}, std::vector<float>(size))};
      EXPECT_THAT(session.run(views_of(inputs))[0].as<float>(), Each(20));
    }
  }
}

TEST(LinearExecutor, AFailingTileEndsTheRunButNotTheSession) {
  const Model model = chain(3);
  Session session(std::make_shared<Program>(model, fake(), ProgramOptions{3}));
  const std::vector bad = {Tensor::of<float>({4}, {0, 0, 0, -1})};
  const std::vector good = {Tensor::of<float>({4}, {0, 0, 0, 0})};
  EXPECT_THAT([&] { session.run(views_of(bad)); }, FailsWith("negative element"));
  EXPECT_THAT(session.run(views_of(good))[0].as<float>(), Each(3));
}

TEST(MemoryPlan, AChainOfInPlaceTasksAndReshapesNeedsOneBuffer) {
  const Model model = parse_model("input x: f32[64]\noutput RELU(RESHAPE(RELU(x), i32[2] {8, 8}))");
  const Program program(model, fake());
  EXPECT_EQ(program.plan_for(views_of(random_inputs(model.main())))->memory().arena_bytes, 256);
}

TEST(MemoryPlan, AValueThatIsReadLaterThroughAnAliasIsNotOverwritten) {
  const Model model = parse_model(R"(
    input x: f32[2]
    alias = RESHAPE(x, i32[2] {1, 2})
    output RELU(x)
    output alias)");
  const std::vector<Tensor> outputs = run_model(model, {{Tensor::of<float>({2}, {1, 2})}}, fake());
  EXPECT_THAT(numbers(outputs[0]), ElementsAre(2, 3));
  EXPECT_THAT(numbers(outputs[1]), ElementsAre(1, 2));
}

TEST(Session, TuningLeavesAVariantThatSleepsAndProfilesNameEachBackend) {
  const Model model = parse_model("input x: f32[1]\ny = RELU6(x)\noutput MUL(y, y)");
  const std::vector inputs = {Tensor::of<float>({1}, {1})};
  Session session(std::make_shared<Program>(model, fake()));
  EXPECT_EQ(session.time_tasks(views_of(inputs), 1)[0].kernel, "slow");
  const Tuning tuning = session.tune(views_of(inputs));
  const std::vector<TaskTime> tasks = session.time_tasks(views_of(inputs), 1);
  ASSERT_EQ(tasks.size(), 2);
  EXPECT_EQ(concat(tasks[0].name, tasks[0].type, tasks[0].backend, tasks[0].kernel),
            "yRELU6fakefast");
  EXPECT_EQ(tasks[1].backend, "reference");

  const auto first_kernel = [&](const Tuning& given) {
    Session later(std::make_shared<Program>(model, fake(), ProgramOptions{.tuning = given}));
    return later.time_tasks(views_of(inputs), 1)[0].kernel;
  };
  ASSERT_EQ(tuning.size(), 1);
  EXPECT_EQ(first_kernel(tuning), "fast");
  EXPECT_EQ(first_kernel({{tuning.begin()->first, 99}}), "slow");
}

}  // namespace
}  // namespace oned
