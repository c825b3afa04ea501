#include "core/pipeline/infer_step.h"

#include <deque>

#include "core/base/file.h"
#include "core/formats/npy.h"
#include "core/pipeline/input_binding.h"
#include "core/pipeline/run_options.h"
#include "core/pipeline/step_files.h"
#include "core/runtime/session.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

fs::path output_path(const fs::path& folder, size_t index) {
  return folder / concat("output_", index, ".npy");
}

/// One output of all samples, written as they come.
class StackedOutput {
 public:
  StackedOutput(const fs::path& path, int64_t samples, const TensorView& first)
      : file_(path), dims_(first.dims()) {
    file_.write(npy_header(first.dtype(), (Shape{samples} + first.type().shape).dims()));
  }

  void append(const TensorView& output) {
    require(output.dims() == dims_, "an output of shape ", output.dims(),
            " cannot be stacked on the first sample's ", dims_);
    file_.write(output.span());
  }
  void commit() { file_.commit(); }

 private:
  AtomicFile file_;
  Dims dims_;
};

void run_each(Session& session, const std::vector<Tensor>& stacks, const fs::path& folder,
              Reporter& reporter) {
  require(!stacks.empty(), "--each needs a model with inputs");
  const int64_t samples = stacks[0].type.shape[0].value();
  std::vector<Tensor> sample = stacks;
  for (Tensor& tensor : sample) tensor.type.shape = tensor.type.shape.from(1);

  std::deque<StackedOutput> files;
  for (int64_t index = 0; index < samples; ++index) {
    for (size_t i = 0; i < sample.size(); ++i) {
      const int64_t size = sample[i].type.bytes();
      sample[i].data = stacks[i].data.slice(index * size, size);
    }
    with_context("sample " + std::to_string(index), [&] {
      const std::span<const TensorView> outputs = session.run(views_of(sample));
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (index == 0) files.emplace_back(output_path(folder, i), samples, outputs[i]);
        files[i].append(outputs[i]);
      }
    });
    reporter.progress("running", index + 1, samples);
  }
  for (StackedOutput& file : files) file.commit();
}

}  // namespace

void run_infer(const Step& step, const Backends& backends, Reporter& reporter) {
  const Model model = load_model(input_file(step, "model"), reporter);
  Session session(compile_for(step, model, backends));
  const Stacked stacked = step.options.has("each") ? Stacked::kYes : Stacked::kNo;
  const std::vector<Tensor> inputs = bind_inputs(model, input_files(step, "input"), stacked);

  const fs::path folder = step.outputs / "output_dir";
  fs::create_directory(folder);
  if (stacked == Stacked::kYes) return run_each(session, inputs, folder, reporter);
  const std::span<const TensorView> outputs = session.run(views_of(inputs));
  for (size_t i = 0; i < outputs.size(); ++i) write_npy(output_path(folder, i), outputs[i]);
}

}  // namespace oned
