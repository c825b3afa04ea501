#include "core/pipeline/tuned_package.h"

#include "core/formats/circle.h"
#include "core/formats/nnpackage.h"
#include "core/options/runtime_settings.h"
#include "core/pipeline/package_annotations.h"
#include "core/pipeline/stored_tuning.h"
#include "core/pipeline/test_case.h"

namespace oned {

/// With ONE's keys, so that its runtime places the operators alike.
static Package::Settings settings_of(const ModelToRun& model, const Tuning& tuning) {
  const std::string& usual = model.available.entries().front().name;
  Package::Settings settings = {{"EXECUTOR", std::string(executor_name(model.settings.executor))},
                                {"NUM_THREADS", concat(model.threads)},
                                {"OP_BACKEND_ALLOPS", usual},
                                {"KERNEL_TUNING", tuning_text(tuning)}};
  if (model.settings.float16) settings["FP16_ENABLE"] = "1";
  if (model.settings.bfloat16) settings["BF16_ENABLE"] = "1";
  std::vector<std::string> others;
  const std::vector<const Node*> operators = numbered_operators(model.loaded.model);
  for (size_t number = 0; number < operators.size(); ++number) {
    const auto place = model.placed.find(operators[number]);
    if (place != model.placed.end() && place->second != usual)
      others.push_back(concat(number, '=', place->second));
  }
  if (!others.empty()) settings["OP_BACKEND_MAP"] = join(others, ";");
  return settings;
}

void save_tuned_package(const std::filesystem::path& folder, const ModelToRun& model,
                        const Tuning& tuning, const InputFile& source) {
  const Package package{.models = {{"model.circle"}}, .settings = settings_of(model, tuning)};
  write_manifest(folder, package, ModelFormat::kCircle, recorded_annotations(source));
  copy_test_case(source, folder);
  write_circle(model.loaded.model, folder / package.models[0].name);
}

}  // namespace oned
