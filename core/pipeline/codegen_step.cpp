#include "core/pipeline/codegen_step.h"

#include "core/base/file.h"
#include "core/codegen/generator.h"
#include "core/pipeline/entry_point.h"
#include "core/pipeline/step_files.h"

namespace oned {

void run_codegen(const Step& step, const Backends&, Reporter& reporter) {
  const InputFile& file = input_file(step, "model");
  const Model model = load_model(file, reporter);
  const int entry = EntryPoint(model, step.options).index;
  const codegen::CProgram program =
      with_context(file.name, [&] { return codegen::generate_c(model, entry, reporter); });

  const std::filesystem::path folder = step.outputs / "output_dir";
  std::filesystem::create_directories(folder);
  write_file(folder / "model.h", program.model_h);
  write_file(folder / "model.c", program.model_c);
  write_file(folder / "main.c", program.main_c);
  reporter.print(concat(
      "ROM: ", program.constant_bytes, " bytes of weights and tables\nRAM: ", program.arena_bytes,
      " bytes of arena, and ", program.port_bytes, " for the inputs and outputs\n"));
}

}  // namespace oned
