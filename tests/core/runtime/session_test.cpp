#include "core/runtime/session.h"

#include <map>
#include <thread>

#include "backends/reference/reference_backend.h"
#include "core/runtime/plan.h"
#include "tests/support/errors.h"
#include "tests/support/models.h"

namespace oned {
namespace {

using testing::ElementsAre;

Backends reference() { return Backends({{"reference", make_reference_backend()}}); }

std::vector<double> run(Session& session, const std::vector<Tensor>& inputs) {
  const TensorView output = session.run(views_of(inputs))[0];
  return numbers(Tensor::copy_of(output));
}

TEST(Session, PlansAgainWhenADynamicSizeGrowsOrShrinks) {
  const Model model = parse_model("input x: f32[n]\noutput MUL(x, x)");
  Session session(std::make_shared<Program>(model, reference()));
  EXPECT_THAT(run(session, {Tensor::of<float>({2}, {1, 2})}), ElementsAre(1, 4));
  EXPECT_THAT(run(session, {Tensor::of<float>({3}, {3, 4, 5})}), ElementsAre(9, 16, 25));
  EXPECT_THAT(run(session, {Tensor::of<float>({0}, {})}), ElementsAre());
  EXPECT_THAT(run(session, {Tensor::of<float>({1}, {6})}), ElementsAre(36));
}

TEST(Session, RefusesWrongInputsAndStaysUsable) {
  const Model model = parse_model("input x: f32[2]\noutput RELU(x)");
  Session session(std::make_shared<Program>(model, reference()));
  const auto running = [&](const std::vector<Tensor>& in) { return [&, in] { run(session, in); }; };
  EXPECT_THAT(running({}), FailsWith("takes 1 inputs, but 0"));
  EXPECT_THAT(running({Tensor::of<float>({3}, {1, 2, 3})}),
              FailsWith("input 'x' must have shape [2], but has [3]"));
  EXPECT_THAT(running({Tensor::of<int32_t>({2}, {1, 2})}),
              FailsWith("input 'x' must be float32, but is int32"));
  EXPECT_THAT(run(session, {Tensor::of<float>({2}, {-1, 2})}), ElementsAre(0, 2));
}

TEST(Session, SizesThatShareASymbolMustAgree) {
  const Model model = parse_model("input a: f32[n]\ninput b: f32[n]\noutput ADD(a, b)");
  const std::vector inputs = {Tensor::of<float>({2}, {1, 2}), Tensor::of<float>({1}, {1})};
  EXPECT_THAT([&] { run_on_reference(model, inputs); }, FailsWith("with n = 2, but has [1]"));
}

TEST(Session, ListsEveryUnsupportedOperatorAtOnce) {
  const Model model = parse_model(R"(
    input x: u32[2]
    a = RELU(x)
    b = RELU(a)
    c = SOFTMAX(b)
    output c)");
  EXPECT_THAT([&] { Program(model, reference()); },
              testing::AllOf(FailsWith("2 x RELU: uint32"), FailsWith("('a', 'b')"),
                             FailsWith("1 x SOFTMAX")));
}

TEST(Session, OutputsMayBeInputsConstantsOrRepeated) {
  const Model model = parse_model(R"(
    input x: f32[2]
    y = RESHAPE(x, i32[2] {1, 2})
    output x
    output ADD(f32[1] {1}, f32[1] {2})
    output y
    output y)");
  const std::vector<Tensor> outputs = run_on_reference(model, {Tensor::of<float>({2}, {7, 8})});
  ASSERT_EQ(outputs.size(), 4);
  EXPECT_THAT(numbers(outputs[1]), ElementsAre(3));
  for (const int i : {0, 2, 3}) EXPECT_THAT(numbers(outputs[i]), ElementsAre(7, 8));
}

TEST(Session, AnObserverSeesEveryComputedValueOfTheSourceGraph) {
  const Model model = parse_model(R"(
    input x: f32[1]
    folded = ADD(f32[1] {1}, f32[1] {2})
    product = MUL(x, folded)
    flat = RESHAPE(product, i32[2] {1, 1})
    output flat)");
  Session session(std::make_shared<Program>(model, reference(), ProgramOptions{1, true}));
  std::map<std::string, double> seen;
  session.run(views_of({{Tensor::of<float>({1}, {5})}}), [&](const Value& value, const auto& view) {
    seen[value.name] = number_at(view, 0);
    EXPECT_TRUE(value.producer() != nullptr || &value == model.main().inputs()[0]);
  });
  EXPECT_EQ(seen, (decltype(seen){{"x", 5}, {"folded", 3}, {"product", 15}, {"flat", 15}}));
}

TEST(Session, ThreadsThatShareAProgramEachGetTheirOwnAnswer) {
  const Model model = parse_model("input x: f32[n]\noutput ADD(x, x)");
  const auto program = std::make_shared<Program>(model, reference());
  std::vector<std::jthread> users;
  users.reserve(4);
  for (int user = 0; user < 4; ++user) {
    users.emplace_back([&, user] {
      Session session(program);
      for (int size = 1; size < 30; ++size) {
        EXPECT_EQ(run(session, {Tensor::of({size}, std::vector<float>(size, user))}),
                  std::vector<double>(size, 2 * user));
      }
    });
  }
}

TEST(Program, KeepsRecentPlansAndDropsOldOnes) {
  const Model model = parse_model("input x: f32[n]\noutput RELU(x)");
  const Program program(model, reference());
  const auto plan_for = [&](int size) {
    return program.plan_for(views_of(random_inputs(model.main(), 1, size)));
  };
  const std::weak_ptr<const Plan> old = plan_for(1), used = plan_for(2);
  for (int size = 3; size < 5000; ++size) {
    plan_for(size);
    ASSERT_EQ(plan_for(2), used.lock());
  }
  EXPECT_TRUE(old.expired());
}

TEST(Backends, AnUnknownNameListsTheKnownOnes) {
  EXPECT_THAT([] { reference().preferring("gpu"); },
              FailsWith("no backend 'gpu'; choose auto, reference"));
}

TEST(Session, RefusesAWrongOutputTypeThatAnUnknownRankHid) {
  Model model = parse_model("input x: f32[*]\noutput ADD(x, x)");
  model.main().outputs()[0]->type.dtype = DType::kInt8;
  const std::vector<Tensor> inputs = {Tensor::of<float>({2}, {1, 2})};
  EXPECT_THAT([&] { run_on_reference(model, inputs); }, FailsWith("gives float32, but"));
}

TEST(WeightCache, PacksOncePerSourceAndLayoutWhileInUse) {
  WeightCache cache;
  const Bytes source = Bytes::of(std::vector<int>{1});
  int packed = 0;
  const auto pack = [&] { return Buffer(++packed); };
  auto first = cache.get(source, "rows", pack);
  EXPECT_EQ(cache.get(source, "rows", pack), first);
  EXPECT_EQ(cache.get(source, "columns", pack)->size(), 2);
  first.reset();
  EXPECT_EQ(cache.get(source, "rows", pack)->size(), 3);
}

}  // namespace
}  // namespace oned
