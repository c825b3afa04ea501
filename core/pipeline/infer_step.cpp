#include "core/pipeline/infer_step.h"

#include <deque>
#include <nlohmann/json.hpp>

#include "core/formats/npy.h"
#include "core/pipeline/given_options.h"
#include "core/pipeline/input_binding.h"
#include "core/pipeline/package_annotations.h"
#include "core/pipeline/run_pictures.h"
#include "core/pipeline/test_case.h"
#include "core/pipeline/top_classes.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

/// That of ONE's package test.
constexpr double kTestTolerance = 0.001;

void check_options(const Step& step) {
  require_with(step, "feed_back", "carry_state");
  require_with(step, "carry_state", "each");
  require_with(step, "labels", "top");
  require_with(step, "tolerance", "check_test_case");
  require_without(step, "input", "check_test_case");
  require_without(step, "each", "check_test_case");
  const Options& options = step.options;
  if (options.has("top") || options.has("check_test_case")) return;
  if (options.has("json")) fail_as(ErrorKind::kUsage, "--json needs --top or --check_test_case");
  if (!options.has("output_dir"))
    fail_as(ErrorKind::kUsage, "give --output_dir, --top or --check_test_case");
}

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

/// All that the step does with outputs.
struct Results {
  std::optional<fs::path> folder;
  std::optional<TopClasses> top;
  std::optional<TestCase> test;

  Results(const Step& step, const EntryPoint& entry) {
    const Options& options = step.options;
    const InputFile& model = input_file(step, "model");
    if (options.has("output_dir"))
      fs::create_directory(folder.emplace(step.outputs / "output_dir"));
    if (options.has("top"))
      top.emplace(*entry.graph, annotations_for(step, model).labels, options.integer("top"));
    if (options.has("check_test_case")) {
      test.emplace(model, entry,
                   options.has("tolerance") ? options.real("tolerance") : kTestTolerance);
    }
  }

  std::string json() const {
    Json all;
    if (top) all["top"] = top->json();
    if (test) all["test_case"] = test->json();
    return json_text(all);
  }

  std::string text() const {
    return concat(top ? top->text() : "", top && test ? "\n" : "", test ? test->text() : "");
  }
};

void run_once(const Step& step, ModelToRun& model, ImageFiles& images, Results& results) {
  const std::vector<Tensor> tensors =
      results.test ? results.test->inputs()
                   : bind_inputs(model.entry, input_files(step, "input"), images);
  const std::vector<TensorView> inputs = views_of(tensors);
  Session session(model.compile(inputs));
  const std::span<const TensorView> outputs = run_and_trace(step, session, inputs);
  if (results.top) results.top->add(outputs);
  if (results.test) results.test->compare(outputs);
  for (size_t i = 0; results.folder && i < outputs.size(); ++i)
    write_npy(output_path(*results.folder, i), outputs[i]);
}

void run_each(const Step& step, ModelToRun& model, ImageFiles& images, Results& results,
              Reporter& reporter) {
  const EntryPoint& entry = model.entry;
  const Feedback feedback = parse_feedback(entry, text_or(step.options, "feed_back"));
  const std::vector<Tensor> stacks =
      bind_inputs(entry, input_files(step, "input"), images, Stacked::kYes, feedback);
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
      if (results.top) results.top->add(outputs);
      for (size_t i = 0; results.folder && i < outputs.size(); ++i) {
        if (index == 0) files.emplace_back(output_path(*results.folder, i), samples, outputs[i]);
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
  check_options(step);
  ImageFiles images(step, input_file(step, "model"), reporter);
  ModelToRun model(step, backends, reporter);
  model.require_runnable();
  Results results(step, model.entry);
  step.options.has("each") ? run_each(step, model, images, results, reporter)
                           : run_once(step, model, images, results);
  images.warn_if_idle();
  draw_placement(step, model);
  if (results.top || results.test)
    reporter.print(step.options.has("json") ? results.json() : results.text());
  if (results.test) results.test->fail_unless_passed();
}

}  // namespace oned
