#include "core/runtime/plan.h"

namespace oned {

Plan::Plan(const Stage& stage, Segment segment, Stage* next, const Backends& backends,
           Purpose purpose, const Preparation& preparation)
    : stage_(stage), segment_(std::move(segment)), next_(next) {
  const Fusion fusion = purpose == Purpose::kObserving ? Fusion::kForbidden : Fusion::kAllowed;
  tasks_ = schedule(graph(), backends, fusion, segment_.probed);

  const bool ends_the_run = stage.routine().is_entry() && next == nullptr && call() == nullptr;
  memory_ = plan_memory(graph(), tasks_, ends_the_run ? Space::kArena : Space::kResults);
  if (purpose == Purpose::kSizing) return;
  for (Task& task : tasks_) {
    if (!task.claim.prepare || memory_.needless.contains(&task.last_node())) continue;
    task.variants = with_context(task.last_node(), [&] { return task.claim.prepare(preparation); });
  }
}

}  // namespace oned
