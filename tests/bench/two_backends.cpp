// Races the plans for two backends of opposite strengths, under each executor. Their operators
// sleep: NEG takes 2 ms on the host and 10 ms on the device, and SIN the reverse.

#include <iomanip>
#include <iostream>

#include "backends/reference/reference_backend.h"
#include "core/ops/registry.h"
#include "core/runtime/profiler.h"
#include "core/runtime/session.h"
#include "tests/core/runtime/fake_device.h"

int main() {
  using namespace oned;
  using namespace std::chrono_literals;
  using enum ExecutorKind;
  const Model model =
      parse_model("input x: f32[1024]  output ADD(NEG(NEG(NEG(x))), SIN(SIN(SIN(x))))");
  const Backends backends(
      {{"host", make_fake_backend({.has_device = false, .delays = {{"NEG", 2ms}, {"SIN", 10ms}}})},
       {"reference", make_reference_backend()}},
      {{"device", make_fake_backend({.delays = {{"NEG", 10ms}, {"SIN", 2ms}}})}});
  const std::vector<Tensor> tensors = random_inputs(model.main());
  const std::vector<TensorView> inputs = views_of(tensors);
  Workload workload = {model, backends, {.threads = 2}, inputs};

  const std::vector<std::string> names = {"host", "device"};
  CostModel costs = {.host = "host"};
  for (const std::string& name : names) costs.times.record(measure_operators(workload, name), "");
  std::cout << std::fixed << std::setprecision(1);
  for (const auto& [name, executor] :
       {std::pair("Linear", kLinear), {"Dataflow", kDataflow}, {"Parallel", kParallel}}) {
    workload.options.executor = executor;
    std::cout << name;
    for (const auto& [plan, ms] : choose_plan(workload, costs, names).milliseconds) {
      std::cout << ", " << plan << ' ' << ms << " ms";
    }
    std::cout << '\n';
  }
}
