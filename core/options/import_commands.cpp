#include "core/options/table_rows.h"

namespace oned::rows {

using enum OptionKind;

static Command import_onnx() {
  std::vector<Option> options = {
      input_path("the ONNX model"),
      output_path(),
      valued(kText, "input_arrays", 'I', "NAMES",
             "the tensors to take in place of the model's inputs"),
      valued(kText, "output_arrays", 'O', "NAMES", "the tensors to give in place of its outputs"),
      valued(kText, "input_shapes", 's', "SHAPES",
             "pins unknown sizes: [1,3,8,8], or a[1,2],b[3] for several inputs"),
      valued(kText, "output_shapes", '\0', "SHAPES", "likewise for the outputs"),
      toggle("nchw_to_nhwc_input_shape", "give the inputs of rank 4 their channels last"),
      toggle("nchw_to_nhwc_output_shape", "likewise the outputs"),
      toggle("unroll_rnn", "spell out the steps of RNN and GRU layers, in place of a loop"),
      toggle("unroll_lstm", "likewise for LSTM layers"),
      toggle("keep_io_order", "always so: inputs and outputs keep their order and names"),
      toggle("experimental_disable_batchmatmul_unfold",
             "always so: a batched product stays whole")};
  constexpr std::string_view kUnneeded = "ONE's; it has no effect here, and says so";
  for (const std::string_view name : {"converter_version", "model_format"})
    options.push_back(valued(kText, name, '\0', "WORD", kUnneeded));
  for (const std::string_view name : {"save_intermediate", "force_ext", "disable_ext"})
    options.push_back(toggle(name, kUnneeded));
  return step("import-onnx", "onecc import onnx", "convert an ONNX model to circle",
              std::move(options));
}

/// It takes ONE's flags, so that a script gets the advice and not a complaint about them.
static Command import_pytorch() {
  constexpr std::string_view kUnread = "ONE's; it is not read";
  std::vector<Option> options;
  for (const auto& [name, letter] : {std::pair("input_path", 'i'),
                                     {"output_path", 'o'},
                                     {"python_path", 'p'},
                                     {"input_shapes", 's'},
                                     {"input_types", 't'},
                                     {"converter_version", '\0'},
                                     {"model_format", '\0'}})
    options.push_back(valued(kText, name, letter, "TEXT", kUnread));
  for (const std::string_view name : {"save_intermediate", "unroll_rnn", "unroll_lstm"})
    options.push_back(toggle(name, kUnread));
  return step("import-pytorch", "onecc import pytorch", "say how to export a PyTorch model to ONNX",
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
      import_pytorch(),
  };
}

}  // namespace oned::rows
