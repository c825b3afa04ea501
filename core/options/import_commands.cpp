#include "core/options/table_rows.h"

namespace oned::rows {

using enum OptionKind;

static Command import_onnx() {
  std::vector<Option> options = {
      input_path("the ONNX model"),
      output_path(),
      valued(kText, "input_shapes", '\0', "SHAPES",
             "pins unknown sizes: [1,3,8,8], or a[1,2],b[3] for several inputs"),
      valued(kText, "output_arrays", 'O', "NAMES",
             "the tensors to give in place of the model's outputs"),
      toggle("keep_io_order", "always so: inputs and outputs keep their order and names"),
      toggle("unroll_rnn", "always so: recurrent layers are unrolled"),
      toggle("unroll_lstm", "likewise"),
      unbuilt(kText, "input_arrays", 'I'),
      unbuilt(kText, "output_shapes")};
  for (const std::string_view name : {"save_intermediate", "force_ext", "disable_ext",
                                      "experimental_disable_batchmatmul_unfold"}) {
    options.push_back(unbuilt(kSwitch, name));
  }
  return step("import-onnx", "onecc import onnx", "convert an ONNX model to circle",
              std::move(options));
}

std::vector<Command> import_commands() {
  return {
      step("import", "onecc import", "convert a model to circle, picking the importer by the file",
           {required(valued(kInputModel, "input_path", 'i', "MODEL", "the model to convert")),
            output_path()}),
      step("import-tflite", "onecc import tflite", "convert a TFLite model to circle",
           {input_path("the TFLite model"), output_path()}),
      import_onnx(),
      unbuilt_command("import-pytorch", "onecc import pytorch"),
  };
}

}  // namespace oned::rows
