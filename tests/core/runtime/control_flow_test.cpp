#include <gmock/gmock.h>

#include <thread>

#include "backends/builtin.h"
#include "core/ops/registry.h"
#include "core/runtime/session.h"
#include "tests/support/errors.h"
#include "tests/support/models.h"

namespace oned {
namespace {

using testing::ElementsAre;

auto parsing(const std::string& text) {
  return [text] { parse_model(text); };
}

auto running(const std::string& text, const std::vector<Tensor>& inputs) {
  return [=] { run_model(parse_model(text), inputs, builtin_backends()); };
}

constexpr std::string_view kCountDown = R"(
  graph main input n: i32[]
  left: i32[] = WHILE(n) {cond_subgraph_index: 1, body_subgraph_index: 2}  output left
  graph condition input n: i32[]  output NOT_EQUAL(n, i32[] {0})
  graph body input n: i32[]  output SUB(n, i32[] {2}))";

TEST(ControlFlow, ALoopThatNeverEndsCanBeCancelled) {
  const Model model = parse_model(kCountDown);
  Session session(std::make_shared<Program>(model, builtin_backends()));
  const std::vector odd = {Tensor::of<int32_t>({}, {1})}, even = {Tensor::of<int32_t>({}, {6})};
  std::jthread runner(
      [&] { EXPECT_THAT([&] { session.run(views_of(odd)); }, FailsWith("cancelled")); });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  session.cancel();
  runner.join();

  session.reset();
  EXPECT_EQ(integer_at(session.run(views_of(even))[0], 0), 0);
}

TEST(ControlFlow, APatchedVariableLeavesItsSourceAlone) {
  const Model model = parse_model(R"(
    graph main input n: i32[1] input x: i32[2, 3]
    left: i32[1], y: i32[2, 3] = WHILE(n, x) {cond_subgraph_index: 1, body_subgraph_index: 2}
    output y output NEG(x)
    graph condition input n: i32[1] input x: i32[2, 3]  output GREATER(n, i32[] {0})
    graph body input n: i32[1] input x: i32[2, 3]  output SUB(n, i32[] {1})
    output DYNAMIC_UPDATE_SLICE(x, BROADCAST_TO(n, i32[2] {2, 1}), CONCATENATION(n, n) {axis: 0}))");
  Session session(std::make_shared<Program>(model, builtin_backends()));
  const auto run = [&](int32_t count) {
    const std::vector inputs = {Tensor::of<int32_t>({1}, {count}),
                                Tensor::of<int32_t>({2, 3}, {4, 5, 6, 7, 8, 9})};
    const auto outputs = session.run(views_of(inputs));
    EXPECT_THAT(to_int64(outputs[1]), ElementsAre(-4, -5, -6, -7, -8, -9));
    return to_int64(outputs[0]);
  };
  EXPECT_THAT(run(3), ElementsAre(4, 1, 2, 7, 1, 2));
  EXPECT_THAT(run(1), ElementsAre(4, 1, 6, 7, 1, 9));
  EXPECT_THAT(run(0), ElementsAre(4, 5, 6, 7, 8, 9));
}

TEST(ControlFlow, BadCallsAreRefusedAtLoad) {
  const auto calling = [](int callee) {
    return concat("input c: bool[]  y: bool[] = IF(c, c) {then_subgraph_index: ", callee,
                  ", else_subgraph_index: ", callee, "}  output y ");
  };
  EXPECT_THAT(parsing(calling(0)), FailsWith("calls itself"));
  EXPECT_THAT(parsing("graph a " + calling(1) + "graph b " + calling(0)),
              FailsWith("calls itself"));
  EXPECT_THAT(parsing(calling(3)), FailsWith("subgraph 3 does not exist"));
  EXPECT_THAT(parsing("graph a " + calling(1) + "graph b input x: f32[] output x"),
              FailsWith("is float32"));
  std::string deep;
  for (int level = 1; level < 120; ++level) deep += "graph g " + calling(level);
  EXPECT_THAT(parsing(deep + "graph g input c: bool[] output c"), FailsWith("past the limit"));
}

TEST(BadData, FailsTheRunWithTheOperatorsName) {
  const std::vector three = {Tensor::of<int32_t>({1}, {3})};
  for (const auto& [call, message] :
       {std::pair("GATHER(f32[3] {1, 2, 3}, i)", "GATHER 'y'"),
        {"GATHER_ND(f32[3] {1, 2, 3}, i)", "GATHER_ND 'y'"},
        {"SCATTER_ND(RESHAPE(i, i32[2] {1, 1}), f32[1] {1}, i32[1] {3})", "SCATTER_ND 'y'"},
        {"EMBEDDING_LOOKUP(i, f32[2, 1] {1, 2})", "EMBEDDING_LOOKUP 'y'"},
        {"SLICE(f32[2] {1, 2}, i, i32[1] {1})", "SLICE 'y'"},
        {"RESHAPE(f32[2] {1, 2}, i)", "RESHAPE 'y'"},
        {"DIV(i, SUB(i, i))", "DIV 'y': division by zero"},
        {"FLOOR_DIV(i, SUB(i, i))", "FLOOR_DIV 'y': division by zero"},
        {"FLOOR_MOD(i, SUB(i, i))", "FLOOR_MOD 'y': division by zero"}}) {
    EXPECT_THAT(running(concat("input i: i32[1]  y = ", call, "  output y"), three),
                FailsWith(message));
  }
}

TEST(BadShapes, AStatefulOperatorWithoutFiltersIsRefused) {
  EXPECT_THAT(parsing("input x: f32[1, 2] variable s: f32[1, 0]  output SVDF(x, f32[0, 2] {}, "
                      "f32[0, 3] {}, _, s) {rank: 1}"),
              FailsWith("must be at least 1"));
}

TEST(DataDependentShapes, FollowTheDataFromRunToRun) {
  const Model model = parse_model(R"(
    input x: f32[4]
    output NEG(GATHER_ND(x, WHERE(GREATER(x, f32[] {0})))))");
  Session session(std::make_shared<Program>(model, builtin_backends()));
  const auto run = [&](const std::vector<float>& x) {
    return numbers(Tensor::copy_of(session.run(views_of({{Tensor::of({4}, x)}}))[0]));
  };
  EXPECT_THAT(run({1, -2, 3, 0}), ElementsAre(-1, -3));
  EXPECT_THAT(run({0, 0, 0, 0}), ElementsAre());
  EXPECT_THAT(run({1, 2, 3, 4}), ElementsAre(-1, -2, -3, -4));
  EXPECT_THAT(run({0, 5, 0, 6}), ElementsAre(-5, -6));
}

}  // namespace
}  // namespace oned
