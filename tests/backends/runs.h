#pragma once

#include "backends/reference/reference_backend.h"
#include "core/runtime/plan.h"
#include "core/runtime/session.h"
#include "tests/support/models.h"

namespace oned {

inline Backends with_reference(const std::string& name, std::shared_ptr<const Backend> backend) {
  return Backends({{name, std::move(backend)}, {"reference", make_reference_backend()}});
}

/// Each task as its backend, or as "up" or "down", with the reason for any fallback.
inline std::string outline_of(const Model& model, const Backends& backends) {
  const Program program(model, backends);
  const auto plan = program.plan_for(views_of(random_inputs(model.main())));
  std::vector<std::string> words;
  for (const Task& task : plan->tasks()) {
    words.push_back(task.kind == TaskKind::kUpload     ? "up"
                    : task.kind == TaskKind::kDownload ? "down"
                                                       : task.backend);
    if (task.fallback) words.push_back(concat('(', task.fallback->why, ')'));
  }
  return join(words, " ");
}

inline testing::AssertionResult matches_reference(const Model& model, const Backends& backends,
                                                  double relative = 1e-5) {
  const std::vector<Tensor> inputs = random_inputs(model.main());
  return tensors_match(run_on_reference(model, inputs)[0], run_model(model, inputs, backends)[0],
                       {relative, 1});
}

}  // namespace oned
