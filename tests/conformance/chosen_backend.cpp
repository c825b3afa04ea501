#include "tests/conformance/chosen_backend.h"

#include <cstdlib>
#include <iostream>

#include "backends/opencl/opencl_backend.h"
#include "backends/plugin/plugin_backend.h"
#include "backends/reference/reference_backend.h"
#include "core/runtime/linear_executor.h"
#include "core/runtime/session.h"
#include "tests/support/models.h"

namespace oned {
namespace {

constexpr char kName[] = "chosen";

std::string choice() {
  const char* text = std::getenv("ONED_CONFORMANCE_BACKEND");
  return text != nullptr ? text : "";
}

const std::shared_ptr<const Backend>& chosen() {
  static const auto backend = choice() == "opencl" || choice() == "opencl_as_gpu"
                                  ? make_opencl_backend({.treats_as_gpu = choice() != "opencl"})
                                  : make_plugin_backend(std::filesystem::absolute(choice()));
  return backend;
}

/// Says what the backend ran, since one that declines everything would pass every test.
class Coverage : public testing::Environment {
 public:
  void SetUp() override {
    if (!is_a_backend_chosen()) return;
    try {
      std::cout << "Testing " << choice() << ' ' << chosen()->identity() << '\n';
    } catch (const Error& error) {
      FAIL() << error.what();
    }
  }

  void TearDown() override {
    if (!is_a_backend_chosen()) return;
    for (const auto& [what, counts] : {std::pair("ran", &ran), {"declined", &declined}}) {
      std::cout << "It " << what << ':';
      for (const auto& [name, count] : *counts) std::cout << ' ' << count << ' ' << name;
      std::cout << '\n';
    }
    EXPECT_FALSE(ran.empty()) << "the backend claimed no operator";
  }

  static inline std::map<std::string, int> ran;
  static inline std::map<std::string, int> declined;
};
[[maybe_unused]] const testing::Environment* const kCoverage =
    AddGlobalTestEnvironment(new Coverage);

}  // namespace

bool is_a_backend_chosen() { return !choice().empty(); }

void check_chosen_backend(const Model& model, const std::vector<Tensor>& inputs,
                          const Tensor& expected) {
  const Program program(model,
                        Backends({{kName, chosen()}, {"reference", make_reference_backend()}}));
  const std::shared_ptr<const Plan> plan = program.plan_for(views_of(inputs));
  const std::span<const Task> tasks = plan->tasks();
  size_t most = 0;
  for (const Task& task : tasks) {
    if (task.kind != TaskKind::kOperators) continue;
    EXPECT_FALSE(task.fallback && task.fallback->is_fault) << task.fallback->why;
    if (task.backend == kName) most = std::max(most, task.variants.size());
    for (const Node* node : task.claim.nodes)
      ++(task.backend == kName ? Coverage::ran : Coverage::declined)[std::string(node->op.name())];
  }
  ThreadPool pool(1);
  std::optional<Tensor> first;
  for (size_t variant = 0; variant < most; ++variant) {
    LinearExecutor executor(plan, pool);
    for (size_t task = 0; task < tasks.size(); ++task) {
      if (variant < tasks[task].variants.size()) executor.choose_variant(task, variant);
    }
    executor.set_inputs(views_of(inputs));
    executor.run(0, tasks.size());
    const Tensor actual = Tensor::copy_of(executor.outputs()[0]);
    if (!first) first = actual;
    ASSERT_TRUE(tensors_match(expected, actual, {.relative = 1e-5, .steps = 1}))
        << "variant " << variant;
    ASSERT_TRUE(actual.data == first->data) << "variant " << variant << " differs from the first";
  }
}

}  // namespace oned
