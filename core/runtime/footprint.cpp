#include "core/runtime/footprint.h"

#include "core/ir/inference.h"
#include "core/runtime/plan.h"
#include "core/runtime/stage.h"

namespace oned {

std::optional<Footprint> static_footprint(const Graph& graph, const Backends& backends) {
  const auto runs = [](const Node& node) { return infer_outputs(node).unsupported.empty(); };
  if (!std::ranges::all_of(graph.nodes(), runs)) return std::nullopt;

  StagedRoutine routine(graph, Purpose::kSizing);
  const Stage& stage = routine.first_stage();
  std::vector<Binding> bindings = routine.new_bindings();
  for (const Stage::Input& input : stage.inputs()) {
    if (!input.value->shape().is_static()) return std::nullopt;
    bindings[input.slot].dims = input.value->shape().dims();
  }
  Segment segment = cut_segment(stage, bindings, backends);
  if (segment.call != nullptr || std::ranges::count(segment.done, false) > 0) return std::nullopt;

  WeightCache unused;
  const Plan plan(stage, std::move(segment), nullptr, backends, {Purpose::kSizing}, {1, unused});
  return Footprint{plan.memory().arena_bytes, plan.memory().live_bytes};
}

}  // namespace oned
