#include "tests/core/pipeline/step_fixture.h"

#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/formats/npy.h"

namespace oned {

InputFile StepTest::file(const std::string& name, const Bytes& bytes) {
  InputFile input = {"/home/user/" + name, fresh_path()};
  write_file(input.path, bytes.span());
  return input;
}

InputFile StepTest::model_file(const Model& model, const std::string& name) {
  InputFile input = file(name, {});
  write_circle(model, input.path);
  return input;
}

InputFile StepTest::tensor_file(const std::string& name, const Tensor& tensor,
                                const std::string& label) {
  InputFile input = file(name, {});
  input.label = label;
  write_npy(input.path, tensor.view());
  return input;
}

std::filesystem::path StepTest::run(const std::string& command, const Inputs& inputs,
                                    Options options) {
  printed_.clear();
  warnings_.clear();
  if (!options.has("backend") && command != "bench") options.set("backend", "reference");
  if (command == "infer") options.set("output_dir", "true");
  const Step step = {.command = command,
                     .options = std::move(options),
                     .inputs = inputs,
                     .outputs = fresh_path(),
                     .environment = environment_,
                     .host = host_};
  std::filesystem::create_directory(step.outputs);
  run_step(step, backends_, *this);
  return step.outputs;
}

void StepTest::log(Severity severity, std::string_view line) {
  if (severity == Severity::kWarning) warnings_.emplace_back(line);
}

}  // namespace oned
