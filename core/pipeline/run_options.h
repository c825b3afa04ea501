#pragma once

#include <memory>
#include <set>

#include "core/pipeline/entry_point.h"
#include "core/pipeline/run_settings.h"
#include "core/runtime/profiler.h"

namespace oned {

/// The step's "model", with what its settings choose.
class ModelToRun {
 public:
  ModelToRun(const Step& step, const Backends& all, Reporter& reporter)
      : ModelToRun(step, input_file(step, "model").name,
                   load_with_settings(input_file(step, "model"), reporter, {}, &all), all,
                   reporter) {}
  /// For a program that links no importer.
  ModelToRun(const Step& step, std::string model_name, LoadedModel model, const Backends& all,
             Reporter& reporter);

  /// Whether `auto` may race plans for a model that it has not raced yet. The step must be alone.
  enum class Trials { kNo, kYes };

  /// Fails, listing them, if the model has operators that no backend runs.
  void require_runnable() const;
  /// Waits, for a while, until the daemon runs nothing else, and then takes all its cores. If it
  /// gives up, it warns, or fails if the step is to record times.
  bool run_alone();
  /// Records times first if the settings ask for that. The program refers to this object.
  std::shared_ptr<const Program> compile(std::span<const TensorView> inputs,
                                         Trials trials = Trials::kNo);
  /// For inputs that are not at hand. `auto` takes an unknown batch as 1.
  std::shared_ptr<const Program> compile() const;

  Workload workload(std::span<const TensorView> inputs) const;
  /// The listed backends, or else all, less those that cannot run here, of which it warns.
  std::vector<std::string> working_backends() const;
  /// What the times depend on besides the machine and the operator.
  std::string conditions() const;

  std::string name;
  LoadedModel loaded;
  EntryPoint entry;
  RunSettings settings;
  /// With the daemon's default ahead.
  Backends available;
  /// With the settings' default ahead.
  Backends backends;
  int threads;

  /// Of the compiled program: where the model's operators have gone so far, and why those have that
  /// give no reason of their own.
  mutable std::map<const Node*, std::string> placed;
  mutable std::string default_reason;

 private:
  std::shared_ptr<const Program> compile_for(const std::vector<Shape>& shapes) const;
  void report_fallbacks(const Plan& plan) const;

  const Step& step_;
  Reporter& reporter_;
  std::optional<bool> is_alone_;
  mutable std::set<std::string> warnings_;
};

/// For a table. Converters join the names of all the operators that they fuse.
std::string short_task_name(std::string name);

}  // namespace oned
