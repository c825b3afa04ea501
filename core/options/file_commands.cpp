#include "core/options/table_rows.h"

namespace oned::rows {
namespace {

using enum OptionKind;

Command pack() {
  std::vector<Option> options = {
      input_path("a circle, TFLite or vendor's model, or the .conn.json of a partitioned one"),
      required(valued(kOutputFolder, "output_path", 'o', "DIR",
                      "gets the package, in a folder named after the model")),
      valued(kInputPaths, "compiled", '\0', "FILE",
             "a vendor's code, in place of the part with the same stem; repeats"),
      class_labels(),
      valued(kInputTensors, "test_input", '\0', "[NAME=]FILE",
             "once for each input; record these and their outputs as the test case")};
  for (const Option& option : image_options()) options.push_back(option);
  return step("pack", "onecc pack", "make an nnpackage of a model", std::move(options));
}

Command export_model(std::string_view name, std::string_view typed) {
  return step(
      name, typed, "convert a circle model to TFLite",
      {input_path("the circle model"),
       required(valued(kOutputFile, "output_path", 'o', "FILE", "the TFLite model to write"))});
}

Command resize() {
  return step("resize", "onecc resize", "give a model's inputs fixed shapes",
              {input_path("the circle model"), output_path(), signature(),
               required(valued(kText, "input_shapes", 's', "SHAPES",
                               "one for each input, as in [1,224,224,3],[1,10]"))});
}

}  // namespace

std::vector<Command> file_commands() {
  return {export_model("export", "onecc export"),
          export_model("export-tflite", "onecc export tflite"), resize(), pack()};
}

}  // namespace oned::rows
