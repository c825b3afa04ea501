#include "core/options/table_rows.h"

namespace oned::rows {

using enum OptionKind;

/// A choice that cfg files spell as a word, and command lines as one of several switches.
static Option word_for_switches(std::string_view name, std::string_view help, Names choices) {
  return with_default("", choice(name, '\0', help, std::move(choices)));
}

static std::vector<Option> graph_options(Option input) {
  return {std::move(input),
          output_path(),
          valued(kText, "input_arrays", 'I', "NAMES", "the tensors to take as inputs, as in a,b:1"),
          valued(kText, "input_shapes", 's', "SHAPES", "one for each input, as in 1,8,8,3:1,10"),
          valued(kText, "output_arrays", 'O', "NAMES", "the tensors to give as outputs"),
          toggle("v1", "ONE's choice of converter; it has no effect here, and says so"),
          toggle("v2", "likewise"),
          word_for_switches("converter_version", "--v1 or --v2 as a word", {"v1", "v2"}),
          toggle("save_intermediate", "also write the model as TFLite, beside the output"),
          valued(kOutputFile, "intermediate_path", '\0', "FILE", "write that TFLite file here")};
}

static Command import_tf() {
  std::vector<Option> options = graph_options(required(
      valued(kInputModel, "input_path", 'i', "MODEL", "a GraphDef, a SavedModel or a Keras file")));
  options.insert(options.end(),
                 {toggle("graph_def", "the model must be a frozen GraphDef, binary or text"),
                  toggle("saved_model", "it must be a SavedModel"),
                  toggle("keras_model", "it must be a Keras file"),
                  word_for_switches("model_format", "one of those three as a word",
                                    {"graph_def", "saved_model", "keras_model"}),
                  valued(kText, "signature", '\0', "KEYS", "a SavedModel's signatures to import"),
                  valued(kText, "tags", '\0', "TAGS", "those of its meta graph, if not serve")});
  return step("import-tf", "onecc import tf", "convert a TensorFlow or Keras model to circle",
              std::move(options));
}

std::vector<Command> tensorflow_commands() {
  return {import_tf(),
          step("import-bcq", "onecc import bcq",
               "convert a GraphDef with binary-coded weights to circle, for --fuse_bcq",
               graph_options(input_path("the frozen GraphDef")))};
}

}  // namespace oned::rows
