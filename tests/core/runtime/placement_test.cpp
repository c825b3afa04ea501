#include <latch>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "core/runtime/placer.h"
#include "core/runtime/plan.h"
#include "core/runtime/session.h"
#include "tests/core/runtime/fake_device.h"
#include "tests/support/errors.h"
#include "tests/support/models.h"

namespace oned {
namespace {

using enum ExecutorKind;
using testing::ElementsAre;

Backends with_device(FakeTraits traits = {}) {
  return Backends(
      {{"device", make_fake_backend(std::move(traits))}, {"reference", make_reference_backend()}});
}

/// Checks the results, and tells each task as TYPE@backend, with its reason if it has one.
std::vector<std::string> tasks_of(const std::string& text, const Backends& backends) {
  const Model model = parse_model(text);
  const std::vector<Tensor> inputs = random_inputs(model.main());
  EXPECT_TRUE(
      tensors_match(run_on_reference(model, inputs)[0], run_model(model, inputs, backends)[0]));
  Session session(std::make_shared<Program>(model, backends));
  std::vector<std::string> tasks;
  for (const TaskTime& task : session.time_tasks(views_of(inputs), 1)) {
    tasks.push_back(
        concat(task.type, '@', task.backend, task.reason.empty() ? "" : " ", task.reason));
  }
  return tasks;
}

constexpr char kChain[] = R"(
  input x: f32[8]
  output SIN(RESHAPE(ADD(NEG(x), random f32[8]), i32[2] {2, 4})))";

TEST(Device, TensorsStayThereBetweenItsOperators) {
  for (const bool keeps_layout : {true, false}) {
    EXPECT_THAT(tasks_of(kChain, with_device({.keeps_layout = keeps_layout})),
                ElementsAre("UPLOAD@device", "NEG@device", "ADD@device", "RESHAPE@device",
                            "SIN@device", "DOWNLOAD@device"));
  }
}

TEST(Device, AChainOfInPlaceOperatorsNeedsOneBufferAndScratch) {
  const Model model = parse_model(kChain);
  const Program program(model, with_device());
  EXPECT_THAT(program.plan_for(views_of(random_inputs(model.main())))->devices()[0].sizes,
              ElementsAre(32, 16));
}

TEST(Device, AnOperatorFallsBackWithTheReason) {
  const auto falls_back = [](const FakeTraits& traits, const std::string& why) {
    EXPECT_THAT(tasks_of("input x: f32[8]  output SIN(NEG(x))", with_device(traits)),
                ElementsAre("NEG@reference not on device: " + why, "UPLOAD@device", "SIN@device",
                            "DOWNLOAD@device"));
  };
  falls_back({.declines = {"NEG"}}, "it does not care to");
  falls_back({.fails_to_build = {"NEG"}}, "the compiler choked on NEG");
  EXPECT_THAT(tasks_of("input x: f32[8]  output NEG(x)", with_device({.identity = ""})),
              ElementsAre("NEG@reference not on device: no device was found"));
}

TEST(Device, OnlyWhatDoesNotFitFallsBack) {
  const Backends small = with_device({.largest_buffer = 100});
  EXPECT_THAT(tasks_of("input x: f32[8, 8]  output SIN(SUM(x, i32[1] {0}))", small),
              ElementsAre("SUM@reference not on device: no room for 256 bytes", "UPLOAD@device",
                          "SIN@device", "DOWNLOAD@device"));
  EXPECT_THAT(tasks_of("input x: f32[1, 8]  output FULLY_CONNECTED(x, random f32[4, 8], _)", small),
              ElementsAre("FULLY_CONNECTED@reference not on device: no room for 128 bytes"));
}

TEST(Device, AnObserverSeesEachValue) {
  const Model model = parse_model("input x: f32[1]\ny = NEG(x)\nz = ADD(y, y)\noutput z");
  Session session(
      std::make_shared<Program>(model, with_device(), ProgramOptions{.observable = true}));
  std::vector<std::string> seen;
  session.run(views_of({{Tensor::of<float>({1}, {3})}}), [&](const Value& value, TensorView view) {
    seen.push_back(concat(value.name, '=', view.as<float>()[0]));
  });
  EXPECT_THAT(seen, ElementsAre("x=3", "y=-3", "z=-6"));
}

/// Supplies the operator Twice, which repeats its input's elements.
class Supplier : public Backend {
 public:
  bool supplies(const Node& node) const override { return node.op.name() == "Twice"; }
  std::vector<Shape> output_shapes(const Node& node) const override {
    return {Shape{2 * node.input(0)->type.elements()}};
  }
  std::optional<Claim> claim(const Node& node, Fusion /*fusion*/) const override {
    if (!supplies(node)) return std::nullopt;
    return Claim{{&node}, {node.input(0)}, {}, [&node](const Preparation&) {
                   return Variants{std::make_shared<Twice>(node.input(0)->type.bytes())};
                 }};
  }

 private:
  struct Twice : Kernel {
    explicit Twice(int64_t bytes) : bytes(bytes) {}
    std::string name() const override { return "twice"; }
    void run(const Operands& io, int64_t /*tile*/, std::byte* /*scratch*/) const override {
      std::copy_n(io.inputs[0], bytes, std::copy_n(io.inputs[0], bytes, io.outputs[0]));
    }
    int64_t bytes;
  };
};

TEST(Supplier, ASpareBackendRunsACustomOperatorAlsoForAnObserver) {
  Model model = parse_model("input x: f32[n]\ny = SIN(x)\noutput NEG(y)");
  model.main().node_list()[0]->op = Opaque{.name = "Twice"};
  const Backends plain({{"reference", make_reference_backend()}});
  EXPECT_THAT([&] { Program(model, plain); }, FailsWith("1 x Twice: there is no kernel"));

  const Backends backends(plain.entries(), {{"plugin", std::make_shared<Supplier>()}});
  Session session(
      std::make_shared<Program>(model, backends.exact(), ProgramOptions{.observable = true}));
  int values = 0;
  const std::vector inputs = {Tensor::of<float>({2}, {1, 2})};
  const auto outputs = session.run(views_of(inputs), [&](const Value&, TensorView) { ++values; });
  EXPECT_THAT(numbers(Tensor::copy_of(outputs[0])), ElementsAre(-1, -2, -1, -2));
  EXPECT_EQ(values, 3);
}

class RandomPlacer : public Placer {
 public:
  explicit RandomPlacer(uint64_t seed) : seed_(seed) {}
  Placement place(const PlacementRequest& request) const override {
    Random random(seed_);
    const std::vector<Backends::Entry> all = request.backends.all();
    Placement placement;
    for (const Node& node : request.graph.nodes()) {
      placement[&node] = {all[random.integer(0, std::ssize(all) - 1)].name};
    }
    return placement;
  }

 private:
  uint64_t seed_;
};

/// With branches, several outputs, and all that shares memory: reshapes, operators in place, splits
/// and concatenations. Values stay near 1, so that a tolerance means something.
std::string random_graph(Random& random) {
  constexpr int kValues = 24;
  std::string text = "input v0: f32[1, 16, 16, 8]\ninput v1: f32[1, 16, 16, 8]\n";
  for (int i = 2; i < kValues; ++i) {
    const auto earlier = [&] { return concat('v', random.integer(std::max(0, i - 6), i - 1)); };
    const std::string a = earlier(), b = earlier();
    const std::string conv = concat("CONV_2D(", a, ", random(-0.1, 0.1) f32[8, 3, 3, 8], ",
                                    "random f32[8]) {padding: SAME}");
    const std::string forms[] = {
        concat("TANH(", a, ")"),
        concat("SIN(ADD(", a, ", ", b, "))"),
        concat("MUL(TANH(", a, "), ", b, ")"),
        concat("RELU(", conv, ")"),
        concat("TANH(ADD(", conv, ", ", b, "))"),
        concat("RESHAPE(NEG(RESHAPE(", a, ", i32[1] {2048})), i32[4] {1, 16, 16, 8})"),
        concat("SLICE(CONCATENATION(NEG(", a, "), SIN(", b,
               ")) {axis: 1}, i32[4] {0, 8, 0, 0}, i32[4] {1, 16, 16, 8})"),
        concat("CONCATENATION(NEG(bottom", i, "), top", i, ") {axis: 1}")};
    const size_t form = random.integer(0, std::ssize(forms) - 1);
    if (form == std::size(forms) - 1) {
      text += concat("top", i, ": f32, bottom", i, ": f32 = SPLIT(i32[] {1}, ", a,
                     ") {num_splits: 2}\n");
    }
    text += concat('v', i, " = ", forms[form], '\n');
    if (i == kValues - 1 || random.integer(0, 4) == 0) text += concat("output v", i, '\n');
  }
  return text;
}

void expect_placements_to_match(const Model& model, uint64_t seed) {
  const Backends backends(
      {{"cpu", make_cpu_backend()}, {"reference", make_reference_backend()}},
      {{"one", make_fake_backend()},
       {"two", make_fake_backend({.keeps_layout = false, .declines = {"SIN"}})}});
  const std::vector<Tensor> inputs = random_inputs(model.main(), seed);
  const std::vector<Tensor> expected = run_on_reference(model, inputs);
  for (const ExecutorKind executor : {kLinear, kDataflow, kParallel}) {
    const ProgramOptions options = {.threads = 1 + static_cast<int>(seed % 4),
                                    .executor = executor,
                                    .placer = std::make_shared<RandomPlacer>(seed)};
    Session session(std::make_shared<Program>(model, backends, options));
    for (int run = 0; run < 2; ++run) {
      session.reset();
      const std::span<const TensorView> outputs = session.run(views_of(inputs));
      for (size_t i = 0; i < outputs.size(); ++i) {
        ASSERT_TRUE(tensors_match(expected[i], Tensor::copy_of(outputs[i]), {.relative = 1e-5}))
            << "seed " << seed << ", executor " << static_cast<int>(executor);
      }
    }
  }
}

TEST(Executors, RandomPlacementsOfRandomGraphsMatchTheReference) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    Random random(seed);
    expect_placements_to_match(parse_model(random_graph(random)), seed);
  }
}

TEST(Executors, RandomPlacementsOfLoopsAndStateMatchTheReference) {
  const Model model = parse_model(R"(
    graph main
    input x: f32[1, 4]
    variable h: f32[1, 4]
    a = RNN(x, random f32[4, 4], random f32[4, 4], random f32[4], h)
    b = RNN(NEG(x), random f32[4, 4], random f32[4, 4], random f32[4], h)
    n: i32, y: f32 = WHILE(i32[] {0}, SUB(a, b)) {cond_subgraph_index: 1, body_subgraph_index: 2}
    output MUL(y, SIN(x))
    output WHERE(LESS(x, f32[] {0}))
    graph condition
    input n: i32[]
    input y: f32[1, 4]
    output LESS(n, i32[] {3})
    graph body
    input n: i32[]
    input y: f32[1, 4]
    output ADD(n, i32[] {1})
    output ADD(SIN(y), TANH(y)))");
  for (uint64_t seed = 0; seed < 12; ++seed) expect_placements_to_match(model, seed);
}

/// Its NEG waits until another has begun.
class Rendezvous : public Backend {
 public:
  std::optional<Claim> claim(const Node& node, Fusion /*fusion*/) const override {
    if (node.op.name() != "NEG") return std::nullopt;
    return Claim{{&node}, {node.input(0)}, {}, [this](const Preparation&) -> Variants {
                   return {meeting_};
                 }};
  }

 private:
  struct Meeting : Kernel {
    std::string name() const override { return "meeting"; }
    void run(const Operands& io, int64_t /*tile*/, std::byte* /*scratch*/) const override {
      both.arrive_and_wait();
      *io.output<float>() = -*io.input<float>();
    }
    mutable std::latch both{2};
  };
  std::shared_ptr<const Meeting> meeting_ = std::make_shared<Meeting>();
};

TEST(Executors, ParallelRunsBranchesAtOnce) {
  const Model model = parse_model("input x: f32[1]  output MUL(NEG(x), NEG(ADD(x, x)))");
  const Backends backends(
      {{"rendezvous", std::make_shared<Rendezvous>()}, {"reference", make_reference_backend()}});
  Session session(std::make_shared<Program>(model, backends,
                                            ProgramOptions{.threads = 2, .executor = kParallel}));
  EXPECT_EQ(session.run(views_of({{Tensor::of<float>({1}, {3})}}))[0].as<float>()[0], 18);
}

TEST(Executors, BranchesReuseTheirOwnMemoryButNotEachOthers) {
  const Model model = parse_model(R"(
    input x: f32[8, 8]
    output ADD(SUM(SOFTMAX(SOFTMAX(SOFTMAX(x))), i32[1] {0}), SUM(SOFTMAX(NEG(x)), i32[1] {0})))");
  const auto tensors = [&](ExecutorKind executor) {
    const Program program(model, Backends({{"reference", make_reference_backend()}}),
                          {.executor = executor});
    return program.plan_for(views_of(random_inputs(model.main())))->memory().arena_bytes / 256;
  };
  EXPECT_EQ(tensors(kLinear), 2);
  EXPECT_EQ(tensors(kParallel), 4);
}

TEST(Executors, AFailingOperatorEndsTheRunButNotTheSession) {
  const Model model = parse_model(R"(
    input at: i32[1]
    input x: f32[2]
    output ADD(GATHER(NEG(x), at), SIN(x)))");
  for (const ExecutorKind executor : {kDataflow, kParallel}) {
    Session session(std::make_shared<Program>(model, with_device({.declines = {"GATHER"}}),
                                              ProgramOptions{.threads = 3, .executor = executor}));
    const auto run = [&](int32_t at) {
      const std::vector inputs = {Tensor::of<int32_t>({1}, {at}), Tensor::of<float>({2}, {0, 5})};
      return session.run(views_of(inputs))[0].as<float>()[0];
    };
    EXPECT_THAT([&] { run(2); }, FailsWith("GATHER"));
    EXPECT_EQ(run(1), -5);
  }
}

}  // namespace
}  // namespace oned
