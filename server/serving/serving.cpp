#include "server/serving/serving.h"

#include "server/log.h"

namespace oned {

Serving::Serving(const Parts& parts, Settings its_settings)
    : settings(std::move(its_settings)),
      activity(parts.activity),
      jobs(parts.jobs),
      audit(parts.audit),
      pool(settings.threads),
      registry(parts.models_folder,
               {pool, timers, chores, parts.workers, parts.backends, parts.cache_folder,
                settings.budget_bytes},
               [this](const std::string& name) { sequences.end_all_of(name); }),
      repository({registry, jobs, parts.store, parts.scratch, settings.repository}) {}

Serving::~Serving() {
  for (TaskThread* thread : {&slow_calls, &chores, &timers}) thread->stop();
}

void Serving::load_models() {
  try {
    repository.load_all([this] { return activity.draining_time().has_value(); });
  } catch (const std::exception& error) {
    log(Severity::kWarning, "cannot read the model repository: ", error.what());
  }
  if (!activity.draining_time()) chores.post([this] { registry.loader().load_listed(); });
}

}  // namespace oned
