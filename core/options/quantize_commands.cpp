#include "core/options/table_rows.h"

namespace oned::rows {
namespace {

using enum OptionKind;

Command quantize() {
  const Names integer_types = {"uint8", "int8", "int16"};
  std::vector<Option> options = {
      input_path("the float circle model"),
      output_path(),
      valued(kInputSamples, "input_data", 'd', "PATH", "calibration samples; random if left out"),
      data_format(),
      choice("input_model_dtype", '\0', "the model's type", {"float32"}, integer_types),
      choice("input_dtype", '\0', "older name of --input_model_dtype", {"float32"}, integer_types),
      choice("quantized_dtype", '\0', "ONE's scheme or TFLite's", {"uint8", "int8"}, {"int16"}),
      choice("granularity", '\0', "what shares a scale in the weights", {"layer", "channel"}),
      choice("mode", '\0', "how the samples' ranges combine", {"percentile", "moving_average"}),
      with_default("1.0", number(kReal, "min_percentile", 0, 100, "of the samples' minima")),
      with_default("99.0", number(kReal, "max_percentile", 0, 100, "of the samples' maxima")),
      with_default("16", number(kInteger, "moving_avg_batch", 1, 1e9, "samples per update")),
      with_default("0.1", number(kReal, "moving_avg_const", 0, 1, "the weight of each update")),
      valued(kText, "input_type", '\0', "TYPES",
             "uint8, int8 or float32, for all inputs or one each with commas"),
      valued(kText, "output_type", '\0', "TYPES", "likewise for the outputs"),
      toggle("TF-style_maxpool", "give a max pool's output the parameters of its input"),
      toggle("save_min_max", "keep the calibrated ranges in the model"),
      profile_data(),
  };
  for (const std::string_view name :
       {"save_intermediate", "evaluate_result", "print_mae", "print_mape", "print_mpeir",
        "print_mse", "print_top1_match", "print_top5_match", "force_quantparam", "copy_quantparam",
        "fake_quantize", "requantize", "ampq", "u8_layernorm_with_s16_variance",
        "u8_softmax_with_s16_sub_exp", "refine"}) {
    options.push_back(unbuilt(kSwitch, name));
  }
  for (const std::string_view name :
       {"quant_config", "test_data", "tensor_name", "scale", "zero_point", "src_tensor_name",
        "dst_tensor_name", "ampq_qerror_ratio", "ampq_algorithm", "bisection_type",
        "ampq_bisection_visq"}) {
    options.push_back(unbuilt(kText, name));
  }
  return step("quantize", "onecc quantize", "calibrate a float model and make it 8-bit",
              std::move(options));
}

}  // namespace

std::vector<Command> quantize_commands() { return {quantize()}; }

}  // namespace oned::rows
