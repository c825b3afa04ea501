#include "core/pipeline/quantize_flags.h"

#include "core/options/spelling.h"
#include "core/pipeline/given_options.h"
#include "core/pipeline/quant_config.h"
#include "core/pipeline/step_files.h"

namespace oned {
namespace {

using enum QuantizeJob;
using Keys = std::initializer_list<std::string_view>;

template <class... Parts>
void require_usage(bool condition, const Parts&... parts) {
  if (!condition) fail_as<std::decay_t<const Parts>...>(ErrorKind::kUsage, parts...);
}

bool has_budget(const Options& options) {
  return options.has("min_cosine") || options.has("min_top1_match") || options.has("max_drop");
}

QuantizeJob first_job(const Options& options) {
  if (options.has("ampq")) return kAmpq;
  if (options.has("force_quantparam")) return kForce;
  if (options.has("copy_quantparam")) return kCopy;
  if (options.has("fake_quantize")) return kFake;
  if (options.has("requantize")) return kRequantize;
  return has_budget(options) ? kBudget : kPlain;
}

void require_possible(const Step& step, QuantizeJob job) {
  const Options& options = step.options;
  const std::string from =
      text_or(options, "input_model_dtype", text_or(options, "input_dtype", "float32"));
  const std::string to = text_or(options, "quantized_dtype");
  const bool calibrates = job == kAmpq || job == kBudget || job == kPlain;
  require_usage(job != kRequantize || (from == "int8" && to == "uint8"),
                "--requantize needs --input_model_dtype int8 --quantized_dtype uint8");
  require_usage(!calibrates || from == "float32",
                "only a float32 model can be quantized, not one of ", from,
                "; --requantize turns int8 into uint8");
  require_usage(
      job == kBudget || !has_budget(options), "a budget needs a float model and a job of ",
      "its own: leave out --ampq, --fake_quantize, --requantize and the --*_quantparam flags");
  require_usage(job != kAmpq || to.empty() || to == "uint8", "--ampq mixes uint8 and int16; for ",
                to, ", give a budget such as --min_cosine");
  const bool has_pattern =
      options.has("u8_layernorm_with_s16_variance") || options.has("u8_softmax_with_s16_sub_exp");
  require_usage(job != kAmpq || options.text("ampq_algorithm") != "pattern" || has_pattern,
                "--ampq_algorithm pattern needs --u8_layernorm_with_s16_variance or ",
                "--u8_softmax_with_s16_sub_exp");
  for (const std::string_view key : {"refine", "min_cosine", "min_top1_match", "max_drop"}) {
    require_usage(!calibrates || !options.has(key) || is_given(step, "input_data"), "--", key,
                  " needs real samples: give --input_data");
  }
  require_usage(!options.has("max_drop") || is_given(step, "labels"),
                "--max_drop needs --labels; --min_top1_match needs none");
  require_with(step, "feed_back", "carry_state");
}

/// ONE's cfg files often keep such flags, so they are no errors.
void warn_of_idle_flags(const Step& step, QuantizeJob job, Reporter& reporter) {
  const auto need = [&](bool has_effect, Keys keys, std::string_view reason) {
    for (const std::string_view key : keys) {
      if (!has_effect && is_given(step, key))
        reporter.warn(concat("--", key, " has no effect ", reason));
    }
  };
  const Options& options = step.options;
  constexpr std::string_view kBeside =
      "beside an earlier one of --ampq, --force_quantparam, "
      "--copy_quantparam, --fake_quantize and --requantize";
  need(job == kForce, {"force_quantparam"}, kBeside);
  need(job == kCopy, {"copy_quantparam"}, kBeside);
  need(job == kFake, {"fake_quantize"}, kBeside);
  need(job == kRequantize, {"requantize"}, kBeside);
  need(job == kAmpq || job == kBudget || job == kPlain,
       {"input_data", "quant_config", "input_type", "output_type", "TF-style_maxpool",
        "save_min_max", "save_intermediate", "evaluate_result", "float_fallback", "refine",
        "report", "report_json", "output_config", "carry_state"},
       "on a model that is already quantized");
  need(options.has("force_quantparam"), {"tensor_name", "scale", "zero_point"},
       "without --force_quantparam");
  need(options.has("copy_quantparam"), {"src_tensor_name", "dst_tensor_name"},
       "without --copy_quantparam");
  need(options.has("evaluate_result"),
       {"print_mae", "print_mape", "print_mpeir", "print_mse", "print_top1_match",
        "print_top5_match"},
       "without --evaluate_result");
  need(options.has("evaluate_result") || options.has("report_json") || job == kBudget,
       {"test_data"}, "without --evaluate_result, --report or a budget");
  const bool bisects = options.text("ampq_algorithm") == "bisection";
  need(job == kAmpq && bisects && options.text("bisection_type") == "auto", {"ampq_bisection_visq"},
       "without --ampq and --bisection_type auto");
  need(job == kAmpq && !bisects, {"u8_layernorm_with_s16_variance", "u8_softmax_with_s16_sub_exp"},
       "without --ampq --ampq_algorithm pattern");
  need(job == kBudget, {"mix"}, "without a budget such as --min_cosine");
  need(options.has("max_drop"),
       {"labels", "top_k", "scored_outputs", "box_format", "box_units", "class_offset"},
       "without --max_drop");
}

std::vector<DType> port_types(const Options& options, std::string_view key, QuantizeJob job) {
  // Which type a budget gives the first and the last operator is not known in advance.
  if (!options.has(key))
    return job == kBudget ? std::vector{DType::kFloat32} : std::vector<DType>();
  std::string text = options.text(key);
  std::ranges::replace(text, ' ', ',');
  std::vector<DType> types;
  for (const std::string& name : comma_list(text)) {
    const std::optional<DType> dtype = dtype_from_name(name);
    if (!dtype) fail_as(ErrorKind::kUsage, "--", key, ": there is no type '", name, "'");
    types.push_back(*dtype);
  }
  return types;
}

RangeMode range_mode(const Options& options) {
  if (options.text("mode") == "moving_average") {
    return MovingAverage{options.integer("moving_avg_batch"), options.real("moving_avg_const")};
  }
  return Percentiles{options.real("min_percentile"), options.real("max_percentile")};
}

Precision base_precision(const Options& options, const QuantConfig& config, QuantizeJob job) {
  const Scheme& scheme = scheme_named(
      text_or(options, "quantized_dtype", config.scheme ? config.scheme->name : "uint8"));
  Granularity granularity = config.granularity.value_or(job == kPlain ? scheme.default_granularity()
                                                                      : Granularity::kChannel);
  if (options.has("granularity")) {
    granularity =
        options.text("granularity") == "layer" ? Granularity::kLayer : Granularity::kChannel;
  }
  require(scheme.name != "int16" || granularity == Granularity::kChannel,
          "--quantized_dtype int16 needs --granularity channel");
  return {&scheme, granularity};
}

std::string_view default_mix(const Scheme& base) {
  if (base.name == "uint8") return "dynamic_int8,int16,float32";
  if (base.name == "int8") return "dynamic_int8,int16x8,float32";
  return "float32";
}

}  // namespace

QuantizeJob quantize_job(const Step& step, Reporter& reporter) {
  const QuantizeJob job = first_job(step.options);
  require_possible(step, job);
  warn_of_idle_flags(step, job, reporter);
  return job;
}

QuantizeOptions quantize_options(const Step& step, QuantizeJob job) {
  const Options& options = step.options;
  const std::span files = input_files(step, "quant_config");
  const QuantConfig config = files.empty() ? QuantConfig() : read_quant_config(files.front());
  const Precision base = base_precision(options, config, job);
  const bool mixes_float =
      job == kBudget && text_or(options, "mix", "float32").find("float32") != std::string::npos;
  return {.precisions = {base, config.layers, options.has("float_fallback") || mixes_float},
          .mode = range_mode(options),
          .input_types = port_types(options, "input_type", job),
          .output_types = port_types(options, "output_type", job),
          .tf_style_max_pool = options.has("TF-style_maxpool"),
          .save_min_max = options.has("save_min_max")};
}

Bisection bisection_options(const Step& step) {
  using enum Bisection::Side;
  const std::string& side = step.options.text("bisection_type");
  Bisection bisection{step.options.real("ampq_qerror_ratio"), side == "auto"        ? kAuto
                                                              : side == "i16_front" ? kFront
                                                                                    : kBack};
  for (const InputFile& file : input_files(step, "ampq_bisection_visq"))
    bisection.layer_errors = read_layer_errors(file);
  return bisection;
}

Budget budget_options(const Step& step, const PrecisionOptions& precisions) {
  const Options& options = step.options;
  const auto goal = [&](std::string_view key) {
    return options.has(key) ? std::optional(options.real(key)) : std::nullopt;
  };
  Budget budget{goal("min_cosine"), goal("min_top1_match"), goal("max_drop")};
  const Precision base = precisions.base;
  budget.precisions = {base};
  for (const std::string& name : comma_list(text_or(options, "mix", default_mix(*base.scheme)))) {
    const Scheme& scheme =
        with_context("--mix", [&]() -> const Scheme& { return scheme_named(name); });
    if (std::ranges::count(budget.precisions, &scheme, &Precision::scheme) > 0) continue;
    budget.precisions.push_back({&scheme, Granularity::kChannel});
  }
  for (const LayerChoice& choice : precisions.layers) {
    for (const auto& names : choice.name_sets) budget.pinned.insert(names.begin(), names.end());
  }
  return budget;
}

std::vector<std::vector<std::string>> repeated(const Options& options, std::string_view job,
                                               Keys keys) {
  std::vector<std::vector<std::string>> rows;
  for (const std::string_view key : keys) {
    std::istringstream lines(text_or(options, key));
    size_t count = 0;
    for (std::string line; std::getline(lines, line); ++count) {
      if (count == rows.size()) rows.emplace_back();
      rows[count].push_back(line);
    }
  }
  const auto is_whole = [&](const auto& row) { return row.size() == keys.size(); };
  require_usage(!rows.empty() && std::ranges::all_of(rows, is_whole), "--", job, " needs --",
                join(keys, ", --"), ", each equally often");
  return rows;
}

}  // namespace oned
