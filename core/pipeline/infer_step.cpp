#include "core/pipeline/infer_step.h"

#include <deque>

#include "core/formats/npy.h"
#include "core/ops/copying.h"
#include "core/pipeline/input_binding.h"
#include "core/pipeline/run_options.h"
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

/// An output as the next value of an input, which may be quantized on another scale.
Tensor fed_back(const TensorView& output, const Value& input) {
  if (!input.type.is_quantized()) return Tensor::copy_of(output);
  const TensorType type{input.dtype(), output.type().shape, input.type.quantization};
  Buffer elements(type.bytes());
  ElementCopier(output, {type, elements.as<std::byte>()})(0, 0, type.elements());
  return {type, std::move(elements).freeze()};
}

void run_each(const Step& step, const EntryPoint& entry, Session& session, const fs::path& folder,
              Reporter& reporter) {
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

  std::deque<StackedOutput> files;
  for (int64_t index = 0; index < samples; ++index) {
    for (size_t i = 0; i < sample.size(); ++i) {
      const int64_t size = sample[i].type.bytes();
      if (!feedback.contains(i)) sample[i].data = stacks[i].data.slice(index * size, size);
    }
    if (!step.options.has("carry_state")) session.reset();
    with_context("sample " + std::to_string(index), [&] {
      const std::vector<Tensor> inputs = sample;  // String outputs may point into them.
      const std::span<const TensorView> outputs = session.run(views_of(inputs));
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (index == 0) files.emplace_back(output_path(folder, i), samples, outputs[i]);
        files[i].append(outputs[i]);
      }
      for (const auto& [to, from] : feedback)
        sample[to] = fed_back(outputs[from], *entry.graph->inputs()[to]);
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
  const ModelToRun model(step, backends, reporter);
  Session session(model.compile());
  const fs::path folder = step.outputs / "output_dir";
  fs::create_directory(folder);
  if (step.options.has("each")) return run_each(step, model.entry, session, folder, reporter);

  const std::vector<Tensor> inputs = bind_inputs(model.entry, input_files(step, "input"));
  const std::span<const TensorView> outputs = session.run(views_of(inputs));
  for (size_t i = 0; i < outputs.size(); ++i) write_npy(output_path(folder, i), outputs[i]);
}

}  // namespace oned
