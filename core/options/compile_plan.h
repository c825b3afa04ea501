#pragma once

// The one description of what `compile` runs and `init` writes down.

#include <filesystem>
#include <string>
#include <vector>

#include "core/options/invocation.h"

namespace oned {

/// What the daemon has found out about the model.
struct ModelSurvey {
  /// The name of the command that imports it. Empty for a circle file.
  std::string importer;
  bool is_quantized = false;
  /// Why it cannot run. Empty if it can.
  std::string obstacle;
  /// Why it does not run on the seeded data that verification takes, if that was tried.
  std::string seeding_failure;
  /// For messages: the inputs that have unknown sizes.
  std::vector<std::string> open_inputs;
  size_t input_count = 0;
  bool has_attention = false;
};

struct PlannedStep {
  struct Setting {
    std::string key;
    /// "True" for a switch. Several if the option repeats.
    std::vector<std::string> values;
    /// For the cfg file's reader, where the option's help does not serve.
    std::string_view remark;
  };

  const Command* command;
  std::vector<Setting> settings;

  Invocation invocation() const;
};

struct CompilePlan {
  std::vector<PlannedStep> steps;
  /// Where they write. Empty for the current folder.
  std::filesystem::path folder;
  /// The model at each stage. `quantized` and `package` are empty if they are not made.
  std::filesystem::path imported, optimized, quantized, package;
  /// The samples, and how to read them, for measuring.
  Arguments samples;
  /// Where the model has made the plan differ from what was asked.
  std::vector<std::string> warnings;
};

// `arguments` are those of `compile` or `init`.

/// The step whose answer is a ModelSurvey. Fails on arguments that suit no model.
Invocation survey_step(const Arguments& arguments);
/// Fails if a step would write over one of the user's inputs.
CompilePlan plan_compilation(const Arguments& arguments, const ModelSurvey& survey);
/// The step that compares the plan's models.
Invocation measuring_step(const CompilePlan& plan);

/// The model's name without its folder and extension.
std::string model_stem(const Arguments& arguments);
/// Fails as bad usage if writing `output` would change an input.
void require_apart_from_inputs(const std::filesystem::path& output, const Arguments& arguments);

}  // namespace oned
