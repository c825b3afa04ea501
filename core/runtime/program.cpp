#include "core/runtime/program.h"

#include <algorithm>
#include <map>

#include "core/ir/inference.h"
#include "core/runtime/plan.h"

namespace oned {
namespace {

void check_inputs(const Graph& graph, std::span<const TensorView> inputs) {
  require(inputs.size() == graph.inputs().size(), "the model takes ", graph.inputs().size(),
          " inputs, but ", inputs.size(), " were given");
  std::map<std::string_view, int64_t> symbols;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& port = *graph.inputs()[i];
    const Shape& shape = inputs[i].type().shape;
    require(inputs[i].dtype() == port.dtype(), "input '", port.name, "' must be ", port.dtype(),
            ", but is ", inputs[i].dtype());
    require(!shape.conflicts_with(port.shape()), "input '", port.name, "' must have shape ",
            port.shape(), ", but has ", shape);
    for (int axis = 0; axis < port.shape().rank(); ++axis) {
      const std::string_view symbol = port.shape()[axis].name();
      if (symbol.empty()) continue;
      const int64_t size = symbols.emplace(symbol, shape[axis].value()).first->second;
      require(shape[axis].is(size), "input '", port.name, "' must have shape ", port.shape(),
              " with ", symbol, " = ", size, ", but has ", shape);
    }
  }
}

}  // namespace

void require_runnable(const Graph& graph) {
  std::map<std::string, std::vector<std::string>> blocked;
  for (const Node& node : graph.nodes()) {
    const std::string reason = infer_outputs(node).unsupported;
    if (reason.empty()) continue;
    blocked[concat(node.op.name(), ": ", reason)].push_back(concat("'", node.name(), "'"));
  }
  constexpr size_t kMaxNames = 3;
  std::string list;
  for (const auto& [problem, names] : blocked) {
    list += concat("\n  ", names.size(), " x ", problem, " (",
                   join(std::span(names).first(std::min(names.size(), kMaxNames))),
                   names.size() > kMaxNames ? ", ...)" : ")");
  }
  require(blocked.empty(), "the model has unsupported operators:", list);
}

Program::Program(const Model& model, Backends backends, ProgramOptions options)
    : model_(model), backends_(std::move(backends)), options_(options) {
  require(options.threads >= 1, "at least one thread is needed");
  require_runnable(graph());
}

std::shared_ptr<const Plan> Program::plan_for(std::span<const TensorView> inputs) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(plans_, [&](auto& plan) { return plan->fits(inputs); });
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
    return plans_.front();
  }
  check_inputs(graph(), inputs);
  const Fusion fusion = options_.observable ? Fusion::kForbidden : Fusion::kAllowed;
  plans_.push_front(std::make_shared<const Plan>(graph(), inputs, backends_, fusion,
                                                 Preparation{options_.threads, weights_}));
  if (plans_.size() > kMaxPlans) plans_.pop_back();
  return plans_.front();
}

}  // namespace oned
