#include "core/pipeline/export_step.h"

#include "core/passes/tflite_lowering.h"
#include "core/pipeline/step_files.h"

namespace oned {

void run_export(const Step& step, const Backends&, Reporter& reporter) {
  const InputFile& file = input_file(step, "input_path");
  Model model = load_model(file, reporter);
  with_context(file.name, [&] {
    const std::vector<std::string> obstacles = lower_for_tflite(model);
    require(obstacles.empty(), "these operators cannot be exported:\n  ", join(obstacles, "\n  "));
  });
  save_model(model, step, ModelFormat::kTflite);
}

}  // namespace oned
