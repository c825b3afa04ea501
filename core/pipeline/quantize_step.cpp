#include "core/pipeline/quantize_step.h"

#include <numeric>

#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/formats/origins.h"
#include "core/pipeline/calibration_data.h"
#include "core/pipeline/feedback.h"
#include "core/pipeline/quant_config.h"
#include "core/pipeline/quantize_assessment.h"
#include "core/pipeline/quantize_flags.h"
#include "core/pipeline/scoring.h"
#include "core/pipeline/step_files.h"
#include "core/quantize/edits.h"
#include "core/quantize/refinement.h"

namespace oned {
namespace {

using enum QuantizeJob;
using Indices = std::vector<int64_t>;

Model edited(Model model, const Options& options, QuantizeJob job) {
  if (job == kFake) return fake_quantize(model);
  if (job == kRequantize) return requantize_to_uint8(model);
  if (job == kCopy) {
    for (const auto& row :
         repeated(options, "copy_quantparam", {"src_tensor_name", "dst_tensor_name"})) {
      copy_parameters(model, row[0], row[1]);
    }
    return model;
  }
  for (const auto& row :
       repeated(options, "force_quantparam", {"tensor_name", "scale", "zero_point"})) {
    const Options numbers = {{"scale", row[1]}, {"zero_point", row[2]}};
    const auto scale = static_cast<float>(numbers.real("scale"));
    const int64_t zero_point = numbers.integer("zero_point");
    if (!(scale > 0 && std::isfinite(scale)) || !std::in_range<int32_t>(zero_point)) {
      fail_as(ErrorKind::kUsage, "--scale must be positive and --zero_point within int32, not ",
              row[1], " and ", row[2]);
    }
    force_parameters(model, row[0], {scale, static_cast<int32_t>(zero_point)});
  }
  return model;
}

/// The jobs that start from a float model.
class QuantizeRun {
 public:
  QuantizeRun(const Step& step, QuantizeJob job, const QuantizeOptions& options, const Model& model,
              const Backends& backends, Reporter& reporter)
      : step_(step),
        job_(job),
        precisions_(options.precisions),
        backends_(backends),
        reporter_(reporter),
        quantizer_(model, options, {{backends.exact(), threads_of(step)}, reporter}),
        images_(step, input_file(step, "input_path"), reporter),
        calibration_(samples_in("input_data")),
        test_(samples_in("test_data")) {
    images_.warn_if_idle();
  }

  void run() {
    const std::optional<Budget> budget = job_ == kBudget ? std::optional(hold_out()) : std::nullopt;
    calibrate();
    if (job_ == kAmpq) mix_as_in_one();
    if (has("refine")) refine(quantizer_, calibration());
    if (budget) meet_budget(quantizer_, *budget, calibration(), test());

    const Lowered result = quantizer_.finish();
    save_model(result.model, step_);
    if (has("output_config")) {
      write_file(step_.outputs / "output_config",
                 quant_config_text(quantizer_.floats(), quantizer_.recipe, precisions_.base));
    }
    for (const auto& [option, with_ranges] :
         {std::pair("weights_fake_quant_path", false), {"minmax_recorded_path", true}}) {
      if (has(option))
        write_circle(quantizer_.calibrated_model(with_ranges), step_.outputs / option);
    }
    if (has("evaluate_result")) print_metrics(step_, quantizer_, result.model, test());
    if (has("report_json")) write_report(step_, quantizer_, result, test(), backends_);
  }

 private:
  static int threads_of(const Step& step) {
    return step.options.has("threads") ? static_cast<int>(step.options.integer("threads"))
                                       : step.threads;
  }

  bool has(std::string_view option) const { return step_.options.has(option); }
  const Model& floats() const { return quantizer_.floats().model(); }

  std::optional<Samples> samples_in(std::string_view option) {
    const std::span<const InputFile> files = input_files(step_, option);
    if (files.empty()) return std::nullopt;
    const EntryPoint entry(floats(), {});
    const Feedback feedback =
        has("feed_back") ? parse_feedback(entry, step_.options.text("feed_back")) : Feedback();
    Graph from_files;
    for (size_t i = 0; i < entry.graph->inputs().size(); ++i) {
      if (!feedback.contains(i))
        from_files.add_input(from_files.add_value(*entry.graph->inputs()[i]));
    }
    Samples samples = open_samples(files, step_.options.text("input_data_format"), from_files,
                                   images_, feedback.empty() ? &entry : nullptr);
    samples.is_stream = has("carry_state");
    reporter_.info(concat(option == "input_data" ? "calibration" : "test", " samples in ",
                          files[0].name, ": ", samples.count()));
    return feedback.empty() ? samples
                            : with_feedback(samples, floats(), feedback, quantizer_.bench());
  }

  const Samples& calibration() {
    if (calibration_) return *calibration_;
    reporter_.warn(
        "there is no --input_data, so calibration uses random data: the result is unfit for "
        "judging "
        "accuracy");
    return calibration_.emplace(random_samples(floats().main()));
  }

  const Samples& test() {
    if (test_) return *test_;
    reporter_.info("there is no --test_data, so the result is measured on the calibration samples");
    return test_.emplace(calibration());
  }

  void calibrate() {
    if (quantizer_.needs_calibration() || job_ != kPlain || has("report_json")) {
      quantizer_.calibrate(
          calibration(), job_ == kPlain ? CalibratedWeights::kAsInOne : CalibratedWeights::kFloat);
    } else if (calibration_ && !has("refine") && !has("evaluate_result")) {
      reporter_.warn(concat("--input_data has no effect: ", precisions_.base.scheme->name,
                            " needs no calibration, except with --refine"));
    }
  }

  void mix_as_in_one() {
    if (step_.options.text("ampq_algorithm") == "bisection") {
      return bisect(quantizer_, calibration(), bisection_options(step_));
    }
    widen_patterns(quantizer_,
                   {has("u8_layernorm_with_s16_variance"), has("u8_softmax_with_s16_sub_exp")});
  }

  /// Sees to it that the budget has test samples. Without --test_data, a quarter of the others
  /// serves: every fourth, or the end of a stream.
  Budget hold_out() {
    const Samples all = test_ ? *test_ : calibration();
    Indices tested(all.count());
    std::iota(tested.begin(), tested.end(), 0);
    if (!test_) {
      require(all.count() >= 2,
              "a budget is judged on samples that calibration has not seen: give ",
              "--input_data at least 2, or give --test_data");
      Indices kept;
      std::erase_if(tested, [&](int64_t i) {
        const int64_t from_end = all.count() - 1 - i;
        const bool is_kept = all.is_stream ? 4 * from_end >= all.count() : from_end % 4 != 0;
        if (is_kept) kept.push_back(i);
        return is_kept;
      });
      calibration_ = all.subset(kept);
      test_ = all.subset(tested);
    }
    Budget budget = budget_options(step_, precisions_);
    if (!budget.max_drop) return budget;
    const std::shared_ptr<const Scorer> labels =
        open_scorer(step_, EntryPoint(floats(), {}), all.count());
    budget.score = [labels, tested](const SampleOutputs& outputs) {
      const std::unique_ptr<Scorer> scorer = labels->fresh();
      for (size_t i = 0; i < outputs.size(); ++i) scorer->add(tested[i], views_of(outputs[i]));
      const Metric score = scorer->metrics().front();
      require(!std::isnan(score.value), "the held-out samples have nothing to measure ", score.name,
              " on");
      return score.value;
    };
    return budget;
  }

  const Step& step_;
  QuantizeJob job_;
  PrecisionOptions precisions_;
  const Backends& backends_;
  Reporter& reporter_;
  Quantizer quantizer_;
  ImageFiles images_;
  std::optional<Samples> calibration_;
  std::optional<Samples> test_;
};

}  // namespace

void run_quantize(const Step& step, const Backends& backends, Reporter& reporter) {
  const QuantizeJob job = quantize_job(step, reporter);
  Model model = load_model(input_file(step, "input_path"), reporter);
  if (step.options.has("generate_profile_data")) start_origins(model);
  if (job != kAmpq && job != kBudget && job != kPlain) {
    ImageFiles(step, input_file(step, "input_path"), reporter).warn_if_idle();
    return save_model(edited(std::move(model), step.options, job), step);
  }
  const QuantizeOptions options = quantize_options(step, job);
  if (step.options.has("refine") && options.precisions.base.scheme->name == "int8") {
    replace_global_pools(model);
  }
  QuantizeRun(step, job, options, model, backends, reporter).run();
}

}  // namespace oned
