// The one table of commands and options. It drives flags, cfg keys, help and validation.

#include "core/options/commands.h"
#include "core/options/pass_names.h"
#include "core/options/table_rows.h"

namespace oned {
namespace {

using enum OptionKind;
using namespace rows;

Option tolerance(std::string_view help) { return number(kReal, "tolerance", 0, 1e9, help); }

Command onecc() {
  Command command = {.typed = "onecc",
                     .summary = "compile and run neural networks on the oned daemon",
                     .controls = client_controls()};
  command.controls.push_back(
      valued(kText, "config", 'C', "FILE", "run the steps that this cfg file switches on"));
  command.controls.insert(
      command.controls.end(),
      {valued(kText, "workflow", 'W', "FILE", "run the workflows of this JSON file"),
       optimization_group(),
       valued(kText, "backend", 'b', "NAME",
              "of the cfg's drivers for codegen and profile, only this"),
       valued(kText, "target", 'T', "NAME", "for those drivers, in place of the cfg's target")});
  for (const Option& control : cache_controls()) command.controls.push_back(control);
  return command;
}

Command build() {
  Command command =
      query("build", "onecc build", "run a cfg file's [one-build], as ONE's one-build");
  command.controls.push_back(valued(kText, "config", 'C', "FILE", "the cfg file"));
  command.controls.push_back(optimization_group());
  for (const Option& control : cache_controls()) command.controls.push_back(control);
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

std::vector<Command> make_commands() {
  const std::vector<Command> others = {
      optimize(),
      partition(),
      build(),
      compare(),
      step(
          "inspect", "onecc inspect", "show a model's inputs, outputs, operators and sizes",
          {model(), signature(), toggle("json", "print JSON"),
           toggle("text", "print the whole graph"), toggle("dot", "print the graph for Graphviz")}),
      step("check", "onecc check", "list all that would block or slow a model",
           {model(), backend(), signature(), toggle("json", "print JSON")}),
      query("status", "onecc status", "show the daemon's version, backends and load",
            {toggle("json", "print JSON")}),
      query("shutdown", "onecc shutdown", "let the daemon finish its jobs and exit"),
  };
  std::vector<Command> all = {onecc()};
  for (const auto& part :
       {newcomer_commands(), import_commands(), tensorflow_commands(), caffe_commands(),
        file_commands(), quantize_commands(), run_commands(), data_commands(), serving_commands(),
        codegen_commands(), team_commands(), others})
    all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace

std::span<const Command> commands() {
  static const std::vector<Command> table = make_commands();
  return table;
}

}  // namespace oned
