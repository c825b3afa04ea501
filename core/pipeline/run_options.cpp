#include "core/pipeline/run_options.h"

#include "core/base/cores.h"
#include "core/base/names.h"
#include "core/pipeline/scheduling.h"
#include "core/pipeline/step_host.h"
#include "core/pipeline/stored_tuning.h"
#include "core/runtime/plan.h"
#include "core/runtime/session.h"

namespace oned {

ModelToRun::ModelToRun(const Step& step, std::string model_name, LoadedModel model,
                       const Backends& all, Reporter& reporter)
    : name(std::move(model_name)),
      loaded(std::move(model)),
      entry(loaded.model, step.options),
      settings(step, name, loaded, all, reporter),
      available(all.configured({.float16 = settings.float16,
                                .bfloat16 = settings.bfloat16,
                                .cache_folder = step.cache_folder})),
      backends(available.preferring(settings.default_backend ? settings.default_backend->backend
                                                             : "auto")),
      threads(settings.threads.value_or(step.threads)),
      step_(step),
      reporter_(reporter) {}

void ModelToRun::require_runnable() const {
  with_context(name, [&] { oned::require_runnable(loaded.model, entry.index, available); });
}

bool ModelToRun::run_alone() {
  if (is_alone_) return *is_alone_;
  is_alone_ = step_.host == nullptr || step_.host->wait_to_run_alone();
  if (*is_alone_) {
    if (step_.host != nullptr) threads = settings.threads.value_or(available_cores());
  } else if (settings.records_times) {
    fail_as(ErrorKind::kUnavailable, "times are recorded only while the daemon runs nothing else, ",
            "and its other jobs outlasted its --measure_wait_seconds");
  } else {
    reporter_.warn("the daemon's other jobs go on, and disturb these times");
  }
  return *is_alone_;
}

Workload ModelToRun::workload(std::span<const TensorView> inputs) const {
  const auto warn_of_faults = [this](const Plan& plan) {
    for (const Task& task : plan.tasks()) {
      if (!task.fallback || !task.fallback->is_fault) continue;
      const std::string warning = concat(task.fallback->wanted, " failed: ", task.fallback->why);
      if (warnings_.insert(warning).second) reporter_.warn(warning);
    }
  };
  return {loaded.model,
          available,
          {.threads = threads,
           .entry = entry.index,
           .executor = settings.executor,
           .on_plan = warn_of_faults},
          inputs,
          !step_.options.has("no_tune")};
}

std::vector<std::string> ModelToRun::working_backends() const {
  std::vector<std::string> names = settings.listed;
  if (names.empty()) {
    for (const Backends::Entry& backend : available.all()) names.push_back(backend.name);
  }
  std::vector<std::string> working, problems;
  for (const std::string& backend : names) {
    try {
      available.find(backend)->backend->identity();
      working.push_back(backend);
    } catch (const Error& error) {
      problems.push_back(concat(backend, " cannot run here: ", error.what()));
    }
  }
  require(!working.empty() && (problems.empty() || !settings.strict), join(problems, "; "));
  for (const std::string& problem : problems) reporter_.warn(problem);
  return working;
}

std::string ModelToRun::conditions() const {
  return concat(threads, threads == 1 ? " thread" : " threads", settings.float16 ? ", float16" : "",
                settings.bfloat16 ? ", bfloat16" : "");
}

std::shared_ptr<const Program> ModelToRun::compile(std::span<const TensorView> inputs,
                                                   Trials trials) {
  if (settings.records_times) {
    run_alone();
    record_times(*this, inputs, step_, reporter_);
  } else if (trials == Trials::kYes && settings.is_automatic()) {
    race_unless_known(*this, inputs, step_, reporter_);
  }
  return compile_for(shapes_of(inputs));
}

std::shared_ptr<const Program> ModelToRun::compile() const {
  if (settings.records_times) {
    reporter_.warn(concat("PROFILING_MODE is not applied: ", step_.command, " records no times"));
  }
  std::vector<Shape> shapes;
  for (const Value* input : entry.graph->inputs()) {
    Shape& shape = shapes.emplace_back(input->shape());
    if (shape.rank() > 0) shape[0] = shape[0].value_or(1);
  }
  return compile_for(shapes);
}

std::shared_ptr<const Program> ModelToRun::compile_for(const std::vector<Shape>& shapes) const {
  Schedule schedule = schedule_for(*this, shapes, step_, reporter_);
  default_reason = std::move(schedule.reason);
  const auto on_plan = [this](const Plan& plan) {
    report_fallbacks(plan);
    std::map<std::string, int> counts;
    for (const Task& task : plan.tasks()) {
      ++counts[task.is_copy() ? "copies" : "on " + task.backend];
      for (const Node* node : task.claim.nodes) placed[plan.original(*node)] = task.backend;
    }
    std::string line = concat("planned ", plan.tasks().size(), " tasks");
    for (const auto& [what, count] : counts) line += concat(", ", count, ' ', what);
    if (!counts.empty() && warnings_.insert(line).second) {
      reporter_.log(settings.logs ? Severity::kInfo : Severity::kDetail,
                    line + "; " + default_reason);
    }
  };
  Tuning tuning = remembered_tuning(step_);
  tuning.insert(settings.tuning.begin(), settings.tuning.end());
  return with_context(name, [&] {
    return std::make_shared<const Program>(loaded.model, std::move(schedule.backends),
                                           ProgramOptions{.threads = threads,
                                                          .entry = entry.index,
                                                          .executor = settings.executor,
                                                          .placer = std::move(schedule.placer),
                                                          .on_plan = on_plan,
                                                          .tuning = std::move(tuning)});
  });
}

/// Leaving an operator to the next backend is no news unless the user has named one, or it failed.
void ModelToRun::report_fallbacks(const Plan& plan) const {
  std::map<std::string, std::vector<std::string>> by_cause;
  for (const Task& task : plan.tasks()) {
    if (!task.fallback) continue;
    const auto& [wanted, why, is_fault] = *task.fallback;
    const bool was_named = settings.default_backend || (settings.rules && !task.reason.empty());
    const bool is_last_resort = task.backend == available.entries().back().name;
    if (!was_named && !is_fault && !(settings.strict && is_last_resort)) continue;
    const std::string_view type = is_fault ? "operator" : task.last_node().op.name();
    by_cause[concat(type, " on ", task.backend, ", not on ", wanted, ": ", why)].emplace_back(
        task.last_node().name());
  }
  std::string list;
  for (const auto& [cause, names] : by_cause) {
    const std::string line = concat(names.size(), " x ", cause, " (", first_names(names), ')');
    list += "\n  " + line;
    if (!settings.strict && warnings_.insert(cause).second) reporter_.warn("fallback: " + line);
  }
  if (settings.strict && !list.empty()) {
    fail_as(ErrorKind::kCheckFailed, "--strict forbids these fallbacks:", list);
  }
}

std::string short_task_name(std::string name) {
  constexpr size_t kWidth = 48;
  if (name.size() > kWidth) name.replace(kWidth, std::string::npos, "...");
  return name;
}

}  // namespace oned
