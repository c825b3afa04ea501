#include "core/options/table_rows.h"

namespace oned::rows {
namespace {

using enum OptionKind;
using OptionList = std::vector<Option>;

/// The step must know whether the user gave it.
Option choice_without_default(std::string_view name, std::string_view help, Names choices) {
  return with_default("", choice(name, '\0', help, std::move(choices)));
}

OptionList scheme_options() {
  const Names model_types = {"float32", "uint8", "int8", "int16"};
  return {
      choice_without_default("input_model_dtype", "the model's type; by default float32",
                             model_types),
      choice_without_default("input_dtype", "older name of --input_model_dtype", model_types),
      choice_without_default("quantized_dtype", "the scheme; by default uint8",
                             {"uint8", "int16", "int8", "int16x8", "dynamic_int8", "weights_int16",
                              "weights_int8", "weights_int4", "float16"}),
      choice_without_default(
          "granularity", "what shares a scale in the weights; by default layer for uint8 and int8",
          {"layer", "channel"}),
      valued(kInputFile, "quant_config", '\0', "FILE", "other schemes for some layers, as JSON"),
      toggle("float_fallback", "leave operators without an integer form in float"),
      valued(kText, "input_type", '\0', "TYPES",
             "uint8, int8, int16 or float32, for all inputs or one each with commas"),
      valued(kText, "output_type", '\0', "TYPES", "likewise for the outputs"),
      toggle("TF-style_maxpool", "give a max pool's output the parameters of its input")};
}

OptionList calibration_options() {
  return {
      valued(kInputSamples, "input_data", 'd', "PATH", "calibration samples; random if left out"),
      data_format(),
      toggle("carry_state", "the samples are the steps of one stream"),
      valued(kText, "feed_back", '\0', "OUT=IN,...",
             "with --carry_state, outputs that become the next step's inputs"),
      choice("mode", '\0', "how the samples' ranges combine", {"percentile", "moving_average"}),
      with_default("1.0", number(kReal, "min_percentile", 0, 100, "of the samples' minima")),
      with_default("99.0", number(kReal, "max_percentile", 0, 100, "of the samples' maxima")),
      with_default("16", number(kInteger, "moving_avg_batch", 1, 1e9, "samples per update")),
      with_default("0.1", number(kReal, "moving_avg_const", 0, 1, "the weight of each update")),
      toggle("refine", "spend more time for less error"),
      threads()};
}

OptionList budget_options() {
  return {number(kReal, "min_cosine", 0, 1, "find the cheapest mix whose outputs keep this cosine"),
          number(kReal, "min_top1_match", 0, 1, "or the float model's top class, this often"),
          number(kReal, "max_drop", 0, 1, "or lose at most this much of the score on --labels"),
          valued(kText, "mix", '\0', "SCHEMES", "what a budget may use beside --quantized_dtype"),
          valued(kOutputFile, "output_config", '\0', "FILE", "write the mix as a quant_config")};
}

OptionList ampq_options() {
  return {toggle("ampq", "mix uint8 and int16, as ONE does"),
          with_default("0.5", number(kReal, "ampq_qerror_ratio", 0, 1,
                                     "the error to reach, from int16's at 0 to uint8's at 1")),
          choice("ampq_algorithm", '\0', "how the mix is found", {"bisection", "pattern"}),
          choice("bisection_type", '\0', "which side is int16", {"auto", "i16_front", "i16_back"}),
          valued(kInputFile, "ampq_bisection_visq", '\0', "FILE", "the layers' errors, for auto"),
          toggle("u8_layernorm_with_s16_variance", "pattern: int16 for a layer norm's variance"),
          toggle("u8_softmax_with_s16_sub_exp", "pattern: int16 for a softmax's SUB and EXP")};
}

OptionList result_options() {
  return {
      toggle("evaluate_result", "compare the result with the float model"),
      valued(kInputSamples, "test_data", '\0', "PATH", "samples for that, a budget or a report"),
      toggle("print_mae", "print the mean absolute error"),
      toggle("print_mape", "the mean absolute percentage error"),
      toggle("print_mpeir", "the mean ratio of the peak error to the interval"),
      toggle("print_mse", "the mean squared error"),
      toggle("print_top1_match", "how often the largest element is the same"),
      toggle("print_top5_match", "the share of the five largest that are the same"),
      valued(kOutputFile, "report", '\0', "FILE",
             "write each layer's error as HTML, and JSON beside it"),
      valued(kOutputFile, "report_json", '\0', "FILE", "write that JSON here"),
      toggle("save_min_max", "keep the calibrated ranges in the model"),
      toggle("save_intermediate", "also write the models of both stages, beside the output"),
      valued(kOutputFile, "weights_fake_quant_path", '\0', "FILE", "write the first one here"),
      valued(kOutputFile, "minmax_recorded_path", '\0', "FILE", "and the second one here"),
      profile_data()};
}

OptionList edit_options() {
  return {toggle("fake_quantize", "turn a quantized model into a float one that rounds as it does"),
          toggle("requantize", "turn an int8 model into a uint8 one"),
          toggle("force_quantparam", "set the scale and zero point of quantized tensors"),
          valued(kTexts, "tensor_name", '\0', "NAME", "such a tensor; repeats with the next two"),
          valued(kTexts, "scale", '\0', "X", "its scale"),
          valued(kTexts, "zero_point", '\0', "N", "its zero point"),
          toggle("copy_quantparam", "copy scales and zero points between quantized tensors"),
          valued(kTexts, "src_tensor_name", '\0', "NAME", "from this one; repeats with the next"),
          valued(kTexts, "dst_tensor_name", '\0', "NAME", "to this one")};
}

}  // namespace

std::vector<Command> quantize_commands() {
  OptionList options = {input_path("the circle model"), output_path()};
  for (const OptionList& part :
       {scheme_options(), calibration_options(), image_options(), budget_options(),
        scoring_options(), ampq_options(), result_options(), edit_options()}) {
    options.insert(options.end(), part.begin(), part.end());
  }
  return {step("quantize", "onecc quantize", "make a float model smaller and faster, with integers",
               std::move(options))};
}

}  // namespace oned::rows
