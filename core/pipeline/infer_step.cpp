#include "core/pipeline/infer_step.h"

#include <deque>

#include "core/formats/npy.h"
#include "core/pipeline/input_binding.h"
#include "core/pipeline/run_pictures.h"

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
      : file_(path, first.dtype(), (Shape{samples} + first.type().shape).dims()),
        dims_(first.dims()) {}

  void append(const TensorView& output) {
    require(output.dims() == dims_, "an output of shape ", output.dims(),
            " cannot be stacked on the first sample's ", dims_);
    file_.append(output);
  }
  void commit() { file_.commit(); }

 private:
  NpyWriter file_;
  Dims dims_;
};

void run_once(const Step& step, ModelToRun& model, const fs::path& folder) {
  const std::vector<Tensor> tensors = bind_inputs(model.entry, input_files(step, "input"));
  const std::vector<TensorView> inputs = views_of(tensors);
  Session session(model.compile(inputs));
  const std::span<const TensorView> outputs = run_and_trace(step, session, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) write_npy(output_path(folder, i), outputs[i]);
}

void run_each(const Step& step, ModelToRun& model, const fs::path& folder, Reporter& reporter) {
  const EntryPoint& entry = model.entry;
  const Feedback feedback = step.options.has("feed_back")
                                ? parse_feedback(entry, step.options.text("feed_back"))
                                : Feedback();
  const std::vector<Tensor> stacks =
      bind_inputs(entry, input_files(step, "input"), Stacked::kYes, feedback);
  std::vector<Tensor> sample = stacks;
  int64_t samples = 0;
  for (size_t i = 0; i < sample.size(); ++i) {
    if (feedback.contains(i)) continue;
    samples = stacks[i].type.shape[0].value();
    sample[i].type.shape = stacks[i].type.shape.from(1);
  }
  require(samples > 0, "--each needs an input that is not fed back");

  const auto take_sample = [&](int64_t index) {
    for (size_t i = 0; i < sample.size(); ++i) {
      const int64_t size = sample[i].type.bytes();
      if (!feedback.contains(i)) sample[i].data = stacks[i].data.slice(index * size, size);
    }
  };
  take_sample(0);
  Session session(model.compile(views_of(sample)));

  std::deque<StackedOutput> files;
  for (int64_t index = 0; index < samples; ++index) {
    take_sample(index);
    if (!step.options.has("carry_state")) session.reset();
    with_context("sample " + std::to_string(index), [&] {
      const std::vector<Tensor> inputs = sample;  // String outputs may point into them.
      const std::span<const TensorView> outputs =
          index + 1 < samples ? session.run(views_of(inputs))
                              : run_and_trace(step, session, views_of(inputs));
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (index == 0) files.emplace_back(output_path(folder, i), samples, outputs[i]);
        files[i].append(outputs[i]);
      }
      for (const auto& [to, from] : feedback)
        sample[to] = fed_back(outputs[from], entry.graph->inputs()[to]->type);
    });
    reporter.progress("running", index + 1, samples);
  }
  for (StackedOutput& file : files) file.commit();
}

}  // namespace

void run_infer(const Step& step, const Backends& backends, Reporter& reporter) {
  for (const auto& [option, needed] :
       {std::pair("feed_back", "carry_state"), {"carry_state", "each"}}) {
    if (step.options.has(option) && !step.options.has(needed)) {
      fail_as(ErrorKind::kUsage, "--", option, " needs --", needed);
    }
  }
  ModelToRun model(step, backends, reporter);
  model.require_runnable();
  const fs::path folder = step.outputs / "output_dir";
  fs::create_directory(folder);
  step.options.has("each") ? run_each(step, model, folder, reporter)
                           : run_once(step, model, folder);
  draw_placement(step, model);
}

}  // namespace oned
