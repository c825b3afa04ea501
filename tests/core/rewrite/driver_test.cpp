#include "core/rewrite/driver.h"

#include "core/ir/builder.h"
#include "core/ir/evaluation.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/rewrite/rewriter.h"
#include "tests/support/errors.h"
#include "tests/support/models.h"

namespace oned {
namespace {

using testing::ElementsAre;
using testing::Pair;

Outcome drop_second_relu(Rewriter& rw, Op<Relu> relu) {
  return producer<Relu>(relu.input()) ? rw.bypass(relu.input()) : kNoMatch;
}

Outcome sub_to_add(Rewriter& rw, Op<Sub> sub) {
  if (sub->activation != Activation::kNone) return declined("it has an activation");
  Value* negated = rw.add(Mul{}, {sub.input(1), rw.constant(Tensor::of<float>({}, {-1}))});
  return rw.replace(Add{}, {sub.input(0), negated});
}

Outcome fold_anything(Rewriter& rw, Node& node) { return is_foldable(node) ? rw.fold() : kNoMatch; }

template <class From, class To>
Outcome turn(Rewriter& rw, Op<From> op) {
  return rw.replace(To{}, {op.input()});
}

Outcome widen(Rewriter& rw, Op<Relu> relu) {
  return rw.replace(Add{}, {relu.input(), rw.constant(Tensor::of<float>({2, 1}, {0, 0}))});
}

constexpr Pass kSound[] = {pass<drop_second_relu>("drop"), pass<sub_to_add>("sub"),
                           pass<fold_anything>("fold")};

TEST(Driver, RunsToAFixedPointAndCountsWhatFired) {
  const Model before = parse_model(R"(
    input x: f32[n, 3]
    y = SUB(RELU(RELU(RELU(x))), MUL(random f32[3], random f32[3]))
    output y)");
  Model after = before.clone();
  EXPECT_THAT(apply_passes(after, kSound).fired,
              ElementsAre(Pair("drop", 2), Pair("fold", 1), Pair("sub", 1)));
  EXPECT_EQ(operator_names(after), "RELU ADD");
  EXPECT_EQ(after.main().outputs()[0]->name, "y");
  EXPECT_EQ(after.main().values().size(), 4);
  EXPECT_TRUE(compute_the_same(before, after));
}

TEST(Driver, BuildsAnOperatorWhereItCannotFold) {
  const Model before = parse_model("input a: f32[3] input b: f32[3] output SUB(a, b)");
  Model after = before.clone();
  apply_passes(after, kSound);
  EXPECT_EQ(operator_names(after), "MUL ADD");
  EXPECT_TRUE(compute_the_same(before, after));
}

TEST(Driver, ReportsEachRemainingDeclineOnce) {
  Model model = parse_model(R"(
    input x: f32[3]
    y = SUB(RELU(RELU(x)), x) {fused_activation_function: RELU}
    output y)");
  const RewriteReport report = apply_passes(model, kSound);
  ASSERT_EQ(report.declines.size(), 1);
  EXPECT_EQ(report.declines[0].pass, "sub");
  EXPECT_EQ(report.declines[0].node, "SUB 'y'");
  EXPECT_EQ(report.declines[0].reason, "it has an activation");
}

TEST(Driver, ABypassedOutputKeepsItsName) {
  const Model before = parse_model(R"(
    input x: f32[3]
    a = RELU(x)
    y = RELU(a)
    z = ADD(a, x)
    output z output y output y)");
  Model after = before.clone();
  apply_passes(after, kSound);
  EXPECT_EQ(operator_names(after), "RELU ADD");
  EXPECT_EQ(after.main().outputs()[1]->name, "y");
  EXPECT_EQ(after.main().outputs()[2]->name, "y");
  EXPECT_TRUE(compute_the_same(before, after));
}

TEST(Driver, NeverMergesTwoOutputs) {
  Model model = parse_model("input x: f32[3] a = RELU(x) b = RELU(a) output a output b");
  EXPECT_EQ(apply_passes(model, kSound).declines.at(0).reason,
            "a graph output would lose its name");
  EXPECT_EQ(operator_names(model), "RELU RELU");
}

TEST(Driver, RemovesDeadCodeButNeitherInputsNorEffects) {
  Model model = parse_model(R"(
    input x: f32[3]
    input unused: f32[3]
    variable state: f32[3]
    dead = RELU6(RELU6(x))
    reads_state = SUB(x, state)
    output RELU(x))");
  Builder(model.main())
      .add_node(Opaque{.name = "PRINT"}, {Builder(model.main()).constant(Tensor::of_dims({1}))},
                {TensorType{}});
  EXPECT_TRUE(apply_passes(model, kSound).fired.empty());
  EXPECT_EQ(operator_names(model), "SUB RELU PRINT");
  EXPECT_EQ(model.main().inputs().size(), 2);
}

TEST(Driver, RewritesEverySubgraph) {
  Model model = parse_model(R"(
    graph main input x: f32[3] output RELU(RELU(x))
    graph body input x: f32[3] output RELU(RELU(x)))");
  EXPECT_THAT(apply_passes(model, kSound).fired, ElementsAre(Pair("drop", 2)));
  EXPECT_EQ(model.graphs[1].nodes().size(), 1);
}

TEST(Driver, LearnsShapesFromFoldedOperands) {
  Model model = parse_model(R"(
    input x: f32[3]
    sizes = ADD(i32[2] {1, 1}, i32[2] {1, 2})
    output ADD(x, RELU6(RESHAPE(random f32[6], sizes))))");
  apply_passes(model, kSound);
  EXPECT_EQ(operator_names(model), "ADD");
}

TEST(Driver, NamesThePassesThatUndoEachOther) {
  constexpr Pass kPasses[] = {pass<sub_to_add>("innocent"), pass<turn<Relu, Relu6>>("there"),
                              pass<turn<Relu6, Relu>>("back")};
  Model model = parse_model("input x: f32[3] output RELU(SUB(x, x))");
  EXPECT_THAT([&] { apply_passes(model, kPasses); }, FailsWith("undo each other: back, there;"));
}

TEST(Driver, AnErrorNamesThePassAndTheNode) {
  constexpr Pass kPasses[] = {pass<widen>("faulty")};
  Model model = parse_model("input x: f32[3] y = RELU(x) output y");
  EXPECT_THAT([&] { apply_passes(model, kPasses); },
              FailsWith("faulty at RELU 'y': the rewrite would turn f32[3] into f32[2, 3]"));
}

}  // namespace
}  // namespace oned
