#include <algorithm>

#include "core/options/forwarded_options.h"
#include "core/options/pass_names.h"
#include "core/options/table_rows.h"

namespace oned {

bool ForwardedOptions::are_for(std::string_view command) const {
  return std::ranges::count(stages, command.starts_with("import-") ? "import" : command) > 0;
}

const std::vector<ForwardedOptions>& forwarded_options() {
  using enum OptionKind;
  using namespace rows;
  const auto of_quantize = [](std::string_view name, std::string_view help) {
    Option option = *quantize_commands().front().find_option(name);
    option.help = help;
    return option;
  };
  static const std::vector<ForwardedOptions> table = {
      {{"quantize", "compile-measure"},
       {of_quantize("input_data", "real samples to quantize with: a file, or a folder of them"),
        of_quantize("input_data_format", "what they are; a folder, .npy or .npz needs no flag")}},
      {{"quantize"},
       {of_quantize("quantized_dtype",
                    "the scheme; with samples int8, or dynamic_int8 for attention"),
        of_quantize("refine", "spend more time for less error"),
        of_quantize("min_cosine", "keep more bits where the outputs need them for this cosine")}},
      {{"quantize", "pack", "compile-measure"}, image_options()},
      {{"pack"}, {class_labels()}},
      {{"import", "compile-survey"},
       {valued(kText, "input_arrays", 'I', "NAMES", "the tensors to take as inputs"),
        valued(kText, "output_arrays", 'O', "NAMES", "the tensors to give as outputs"),
        valued(kInputFile, "weights", '\0', "FILE", "a .caffemodel, or Caffe2's init net")}},
  };
  return table;
}

namespace rows {
namespace {

using enum OptionKind;
using OptionList = std::vector<Option>;

/// `options`, then all that compile_plan.cpp reads.
OptionList with_plan_options(OptionList options) {
  for (const ForwardedOptions& group : forwarded_options())
    options.insert(options.end(), group.options.begin(), group.options.end());
  options.insert(options.end(),
                 {valued(kText, "input_shapes", 's', "SHAPES",
                         "fixed shapes, one for each input, as in [1,224,224,3],[1,10]"),
                  toggle("no_verify", "do not run the model before and after optimizing")});
  return options;
}

Option any_model() {
  return positional(valued(kInputModel, "model", '\0', "MODEL",
                           "a TFLite, ONNX, TensorFlow, Keras, Caffe or circle model"));
}

Option output_dir(char letter) {
  return valued(kOutputFolder, "output_dir", letter, "DIR",
                "gets the models and the package; by default <model's stem>.compiled");
}

Option model_type() {
  return with_default("", choice("model_type", 'm', "what the model is; by default its bytes say",
                                 {"onnx", "tflite"}));
}

Command compile() {
  Command command =
      query("compile", "onecc compile", "import, optimize, quantize, pack and measure a model",
            with_plan_options({required(any_model()), output_dir('o')}));
  command.options.push_back(toggle("json", "print JSON"));
  for (const Option& control : cache_controls()) command.controls.push_back(control);
  return command;
}

Command init() {
  OptionList options =
      with_plan_options({any_model(),
                         valued(kOutputFile, "output_path", 'o', "FILE",
                                "the cfg file; by default <model's stem>.cfg, unless that exists"),
                         output_dir('\0')});
  options.insert(options.end(),
                 {valued(kInputModel, "input_path", 'i', "MODEL",
                         "ONE's way to name the model; the results then go beside it"),
                  valued(kText, "backend", 'b', "NAME",
                         "quantize, and generate code for this backend in place of a package"),
                  model_type()});
  for (const std::string_view pass : kLayoutPasses)
    options.push_back(toggle(pass, find_pass(pass).summary));
  Command command =
      query("init", "onecc init", "write a commented cfg file that does what compile does",
            std::move(options));
  command.driver_suffix = "init";
  return command;
}

/// A step that one of these commands asks for. It prints JSON.
Command internal_step(std::string_view name, std::string_view summary, OptionList options) {
  for (const ForwardedOptions& group : forwarded_options()) {
    if (group.are_for(name))
      options.insert(options.end(), group.options.begin(), group.options.end());
  }
  Command command = step(name, name, summary, std::move(options));
  command.is_internal = true;
  return command;
}

}  // namespace

std::vector<Command> newcomer_commands() {
  return {
      compile(),
      init(),
      query("doctor", "onecc doctor", "check the set-up, and say how to mend it",
            {toggle("json", "print JSON")}),
      internal_step("compile-survey", "find what a model's plan depends on",
                    {model(), model_type(), toggle("seeded_run", "try it on seeded data")}),
      internal_step("compile-measure", "hold each stage against the imported model",
                    {model(), required(valued(kInputFile, "optimized", '\0', "FILE", "a stage")),
                     valued(kInputFile, "quantized", '\0', "FILE", "another")}),
      internal_step("doctor-trial", "run a model in the text form on its numbers",
                    {model(), backend(),
                     required(valued(kText, "numbers", '\0', "X...", "those of its one input"))})};
}

}  // namespace rows
}  // namespace oned
