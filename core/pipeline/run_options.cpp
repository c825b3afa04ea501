#include "core/pipeline/run_options.h"

#include "core/pipeline/step_files.h"

namespace oned {

std::shared_ptr<const Program> compile_for(const Step& step, const Model& model,
                                           const Backends& backends) {
  const Options& options = step.options;
  const Backends chosen = backends.preferring(options.text("backend"));
  const int threads =
      options.has("threads") ? static_cast<int>(options.integer("threads")) : step.threads;
  return with_context(input_file(step, "model").name, [&] {
    return std::make_shared<const Program>(model, chosen, ProgramOptions{.threads = threads});
  });
}

}  // namespace oned
