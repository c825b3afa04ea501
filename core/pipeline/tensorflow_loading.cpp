#include "core/base/file.h"
#include "core/import/keras/importer.h"
#include "core/import/tensorflow/bcq.h"
#include "core/import/tensorflow/importer.h"
#include "core/options/spelling.h"
#include "core/passes/registry.h"
#include "core/pipeline/cut_flags.h"
#include "core/pipeline/given_options.h"
#include "core/pipeline/importers.h"
#include "core/pipeline/layer_fusion.h"
#include "core/rewrite/driver.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

/// Which of these exclusive switches is on. A switch overrides the word, as a command line does a
/// cfg file. Empty if there is neither.
std::string chosen(const Options& options, std::string_view word,
                   std::initializer_list<std::string_view> switches) {
  std::vector<std::string_view> on;
  std::ranges::copy_if(switches, std::back_inserter(on),
                       [&](auto name) { return options.has(name); });
  if (on.size() > 1)
    fail_as(ErrorKind::kUsage, "--", on[0], " and --", on[1], " exclude each other");
  return !on.empty() ? std::string(on[0]) : text_or(options, word);
}

/// Also checks the other choice, since this is asked first whichever importer runs.
std::string chosen_format(const Options& options) {
  chosen(options, "converter_version", {"v1", "v2"});
  return chosen(options, "model_format", {"graph_def", "saved_model", "keras_model"});
}

/// Empty unless the folder is a SavedModel.
std::string saved_graph_in(const fs::path& folder) {
  std::error_code not_a_folder;
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (exists(folder / name, not_a_folder)) return name;
  }
  return "";
}

/// Also what else TensorFlow's converter did for ONE.
Model with_fused_layers(Model model) {
  constexpr std::string_view kFurther[] = {"fuse_activation_function", "fuse_add_with_tconv",
                                           "fuse_batchnorm_with_tconv", "fuse_gelu",
                                           "fuse_hardswish"};
  model = fuse_layers(std::move(model));
  apply_passes(model, select_passes(kFurther));
  return model;
}

Model load_saved_model(const ImportRequest& request, const std::string& graph) {
  const Options& options = request.step.options;
  const tensorflow::FileOpener open = [&](const std::string& name) {
    require(exists(request.file.path / name), name, " is missing; copy the model's whole folder");
    return map_file(request.file.path / name, name);
  };
  const Bytes bytes = open(graph);
  const tensorflow::Source source = with_context(graph, [&] {
    return tensorflow::read_saved_model(bytes, comma_list(text_or(options, "tags")));
  });
  // A command that takes the folder directly picks its signature afterwards.
  if (const std::vector<std::string> all = signature_keys(source);
      request.step.command.empty() && all.size() > 1) {
    try {
      return import_model(source, open, {cut_from(options), all}, request.reporter);
    } catch (const Error& error) {
      request.reporter.warn(concat("only the default signature is available: ", error.what()));
    }
  }
  return import_model(source, open, {cut_from(options), comma_list(text_or(options, "signature"))},
                      request.reporter);
}

bool picks_from_saved_model(const Options& options) {
  return options.has("signature") || options.has("tags");
}

/// Also takes another file if the flags say so, to tell what is wrong.
bool is_tensorflow(const ImportRequest& request) {
  const std::string format = chosen_format(request.step.options);
  if ((!format.empty() && format != "keras_model") || picks_from_saved_model(request.step.options))
    return true;
  return !saved_graph_in(request.file.path).empty() ||
         tensorflow::looks_like_graph_def(request.bytes);
}

Model load_tensorflow(const ImportRequest& request) {
  const Options& options = request.step.options;
  const std::string graph = saved_graph_in(request.file.path), asked = chosen_format(options);

  const std::string found = !graph.empty()                                    ? "saved_model"
                            : tensorflow::looks_like_graph_def(request.bytes) ? "graph_def"
                            : keras::looks_like_keras(request.bytes)          ? "keras_model"
                                                                              : "";
  require(asked.empty() || found.empty() || asked == found, "its format is ", found, ", not ",
          asked, "; give --", found);
  if (!graph.empty()) return with_fused_layers(load_saved_model(request, graph));
  if (picks_from_saved_model(options))
    fail_as(ErrorKind::kUsage, "--signature and --tags are for a SavedModel");
  require(asked != "saved_model",
          "it is not a SavedModel, which is a folder with a saved_model.pb");

  return with_fused_layers(import_model(tensorflow::read_graph_def(request.bytes), nullptr,
                                        {cut_from(options)}, request.reporter));
}

Model load_bcq(const ImportRequest& request) {
  chosen_format(request.step.options);
  const tensorflow::Source source = tensorflow::read_graph_def(request.bytes);
  Model model = import_model(source, nullptr, {cut_from(request.step.options)}, request.reporter);
  // No scale may fold into a matrix, since `fuse_bcq` finds it by its values.
  constexpr std::string_view kPasses[] = {"fuse_activation_function", "fuse_add_with_conv",
                                          "fuse_add_with_fully_connected"};
  apply_passes(model, select_passes(kPasses));
  add_bcq_outputs(source.nodes, model.main(), request.reporter);
  return model;
}

constexpr Importer kImporters[] = {
    {"import-tf", is_tensorflow, load_tensorflow},
    {"import-bcq", [](const ImportRequest&) { return false; }, load_bcq}};

}  // namespace

std::span<const Importer> tensorflow_importers() { return kImporters; }

}  // namespace oned
