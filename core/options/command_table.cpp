// The one table of commands and options. It drives flags, cfg keys, help and validation.

#include "core/options/commands.h"
#include "core/options/pass_names.h"
#include "core/options/table_rows.h"

namespace oned {
namespace {

using enum OptionKind;
using namespace rows;

Option model() {
  Option option = valued(kInputModel, "model", '\0', "MODEL", "a model file or an nnpackage");
  option.positional = true;
  return required(option);
}

Option backend() {
  return with_default("auto", valued(kText, "backend", 'b', "NAME",
                                     "auto, or a backend that `onecc status` lists"));
}

Option threads() {
  return number(kInteger, "threads", 1, 1024, "threads to run on; by default the daemon chooses");
}

Option signature() {
  return valued(kText, "signature", '\0', "KEY",
                "take this signature in place of the main subgraph");
}

Option optimization_group() {
  return valued(kTexts, "optimization_group", 'O', "NAME",
                "add the passes of the group O<NAME>, such as -O1");
}

Option profile_data() {
  return toggle("generate_profile_data", "record which source operators each one stems from", 'p');
}

Option tolerance(std::string_view help) { return number(kReal, "tolerance", 0, 1e9, help); }

Command onecc() {
  Command command = {.typed = "onecc",
                     .summary = "compile and run neural networks on the oned daemon",
                     .options = {unbuilt(kText, "workflow", 'W'), unbuilt(kText, "backend", 'b'),
                                 unbuilt(kText, "target", 'T')},
                     .controls = client_controls()};
  command.controls.push_back(
      valued(kText, "config", 'C', "FILE", "run the steps that this cfg file switches on"));
  command.controls.push_back(optimization_group());
  return command;
}

Command optimize() {
  Option debug_dir = valued(kOutputFolder, "debug_dir", '\0', "DIR",
                            "gets dumps and reproducers; by default <output_path>.debug");
  debug_dir.is_for_debugging = true;
  std::vector<Option> options = {
      input_path("the circle model to optimize"),
      output_path(),
      toggle("auto", "all passes that keep the values and make the model faster or smaller"),
      toggle("O1", "the few passes that ONE's manual lists under this name; -O1 has more"),
      valued(kPasses, "skip", '\0', "PASSES", "leave these out, whatever chooses them"),
      valued(kText, "change_outputs", '\0', "NAMES", "a tensor to take the place of each output"),
      profile_data(),
      toggle("verify", "run the model before and after, and name a pass that breaks it"),
      valued(kInputTensors, "verify_input", '\0', "[NAME=]FILE",
             "verify on these .npy files, one for each input, in place of seeded data"),
      tolerance("what --verify allows, as a share of an output's magnitude; by default 0.0001"),
      valued(kPasses, "explain", '\0', "PASSES", "print why each near match was declined"),
      valued(kPasses, "dump_after", '\0', "PASSES", "save the graph after a pass's last rewrite"),
      with_default("",
                   choice("dump_format", '\0', "of that graph; by default text", {"text", "dot"})),
      debug_dir,
  };
  for (const PassName& pass : pass_names()) options.push_back(toggle(pass.name, pass.summary));
  Command command = step("optimize", "onecc optimize",
                         "rewrite a circle model with the chosen passes", std::move(options));
  command.controls.push_back(optimization_group());
  command.controls.push_back(toggle("list", "describe every pass"));
  return command;
}

Command compare() {
  Option other = valued(kInputModel, "other", '\0', "OTHER", "the model to hold against MODEL");
  other.positional = true;
  return step(
      "compare", "onecc compare",
      "run two models, or one on two backends, and show where they part",
      {model(), other,
       with_default("auto", valued(kText, "backends", 'b', "A[,B]", "for both, or one for each")),
       valued(kInputTensors, "input", '\0', "[NAME=]FILE",
              "once for each input of MODEL; seeded data if left out"),
       tolerance("fail if an output is off by more than this share of its magnitude"),
       toggle("json", "print JSON")});
}

Command partition() {
  Command command = step(
      "partition", "onecc partition", "cut a model into parts for several backends",
      {required(valued(kInputFile, "input_file", '\0', "FILE", "the circle model, in --work_path")),
       required(valued(kInputFile, "part_file", '\0', "FILE", "the .part file, in --work_path")),
       valued(kOutputFolder, "work_path", '\0', "DIR",
              "gets the parts; by default the current folder"),
       valued(kText, "backends", '\0', "A,B", "in place of the .part file's"),
       valued(kText, "default", '\0', "NAME",
              "the backend for other operators, in place of the file's")});
  command.log_beside = "part_file";
  return command;
}

Command quantize() {
  const Names integer_types = {"uint8", "int8", "int16"};
  std::vector<Option> options = {
      input_path("the float circle model"),
      output_path(),
      valued(kInputSamples, "input_data", 'd', "PATH", "calibration samples; random if left out"),
      choice("input_data_format", 'f', "what --input_data is",
             {"h5", "hdf5", "list", "filelist", "dir", "directory"}),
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

Command pack() {
  return step("pack", "onecc pack", "make an nnpackage of a model",
              {input_path("the circle or TFLite model, or the .conn.json of a partitioned one"),
               required(valued(kOutputFolder, "output_path", 'o', "DIR",
                               "gets the package, in a folder named after the model"))});
}

Command infer() {
  return step(
      "infer", "onecc infer", "run a model on .npy tensors",
      {model(), backend(), threads(), signature(),
       valued(kInputTensors, "input", '\0', "[NAME=]FILE",
              "once for each input, in order or by name"),
       required(valued(kOutputFolder, "output_dir", '\0', "DIR", "gets output_<i>.npy")),
       toggle("each", "run once per index of an extra leading axis; stack the outputs"),
       toggle("carry_state", "with --each, keep the model's variables from one index to the next"),
       valued(kText, "feed_back", '\0', "OUT=IN,...",
              "with --carry_state, outputs that become the next index's inputs"),
       unbuilt(kText, "driver", 'd'), unbuilt(kText, "command"), unbuilt(kText, "post_process")});
}

Command profile() {
  return step(
      "profile", "onecc profile", "time a model and each of its operators",
      {model(), backend(), threads(), signature(),
       number(kInteger, "runs", 1, 1e6, "how many runs to time"),
       valued(kInputTensors, "input", '\0', "[NAME=]FILE",
              "once for each input; seeded data if left out"),
       toggle("json", "print JSON"), toggle("no_tune", "do not tune the kernels first"),
       unbuilt(kText, "backends"), unbuilt(kText, "command"), unbuilt(kText, "target", 'T')});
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

std::vector<Command> make_commands() {
  const std::vector<Command> others = {
      export_model("export", "onecc export"),
      export_model("export-tflite", "onecc export tflite"),
      resize(),
      optimize(),
      quantize(),
      pack(),
      partition(),
      infer(),
      compare(),
      profile(),
      step(
          "inspect", "onecc inspect", "show a model's inputs, outputs, operators and sizes",
          {model(), signature(), toggle("json", "print JSON"),
           toggle("text", "print the whole graph"), toggle("dot", "print the graph for Graphviz")}),
      step("check", "onecc check", "list all that would block or slow a model",
           {model(), backend(), signature(), toggle("json", "print JSON")}),
      {"status",
       "onecc status",
       "show the daemon's version, backends and load",
       {toggle("json", "print JSON")},
       client_controls()},
      {"shutdown",
       "onecc shutdown",
       "let the daemon finish its jobs and exit",
       {},
       client_controls()},
      unbuilt_command("codegen", "onecc codegen"),
      unbuilt_command("init", "onecc init"),
      unbuilt_command("create-quant-dataset", "onecc create-quant-dataset"),
  };
  std::vector<Command> all = {onecc()};
  for (const auto& part : {import_commands(), tensorflow_commands(), caffe_commands(), others})
    all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace

std::span<const Command> commands() {
  static const std::vector<Command> table = make_commands();
  return table;
}

const Command& daemon_command() {
  static const Command command = {
      .typed = "oned",
      .summary = "the daemon that compiles and runs neural networks for onecc",
      .options =
          {valued(kTexts, "listen", '\0', "ADDRESS",
                  "unix:PATH or a loopback HOST:PORT; repeats; by default a socket in --state_dir"),
           valued(kText, "state_dir", '\0', "DIR",
                  "where it keeps its files; by default $ONED_STATE_DIR or ~/.local/state/oned"),
           number(kInteger, "max_jobs", 1, 1024, "jobs that run at once; by default one per core"),
           with_default("4096", number(kInteger, "store_megabytes", 0, 1e9,
                                       "above this, the files unused for longest are dropped")),
           with_default("30", number(kReal, "grace_seconds", 0, 86400,
                                     "how long jobs may go on after it is told to stop")),
           number(kReal, "idle_seconds", 0.1, 1e6, "exit after this long without a call"),
           unbuilt(kText, "http"), unbuilt(kText, "nats")},
      .controls = basic_controls()};
  return command;
}

}  // namespace oned
