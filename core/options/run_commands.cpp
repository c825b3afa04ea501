#include "core/options/table_rows.h"

namespace oned::rows {
namespace {

using enum OptionKind;

/// Most are named after a setting of ONE's runtime.
std::vector<Option> with_run_settings(std::vector<Option> options) {
  options.insert(
      options.end(),
      {valued(kText, "op_backend_allops", '\0', "NAME", "the same as --backend"),
       valued(kTexts, "op_backend", '\0', "KIND=NAME,...",
              "the backend for a kind of operator, such as Conv2D=opencl"),
       valued(kText, "op_backend_map", '\0', "INDEX=NAME,...", "the backends of single operators"),
       toggle("use_scheduler", "place the operators by the times on record, without a trial"),
       toggle("profiling_mode", "record times first; needs --use_scheduler --executor Dataflow"),
       executor(), half_precision(), brain_floats(),
       toggle("strict", "fail if an operator falls back to another backend"),
       valued(kOutputFile, "trace", '\0', "FILE", "gets a Chrome trace of one run"),
       valued(kOutputFile, "dot", '\0', "FILE",
              "gets the graph for Graphviz, coloured by backend")});
  return options;
}

Command infer() {
  return step(
      "infer", "onecc infer", "run a model on images or tensors",
      with_run_settings(
          {model(), backend(), threads(), signature(),
           valued(kInputTensors, "input", '\0', "[NAME=]FILE",
                  "an image, .npy, HDF5 or raw file for each input, in order or by name"),
           valued(kOutputFolder, "output_dir", '\0', "DIR", "gets output_<i>.npy"),
           number(kInteger, "top", 1, 1e9, "print the N best classes"), class_labels(),
           toggle("check_test_case", "run the package's test case, and fail if an output is off"),
           number(kReal, "tolerance", 0, 1e9,
                  "by how much an element may be off; by default 0.001"),
           toggle("json", "print the classes or the check as JSON"),
           toggle("each", "run once per index of an extra leading axis; stack the outputs"),
           toggle("carry_state",
                  "with --each, keep the model's variables from one index to the next"),
           valued(kText, "feed_back", '\0', "OUT=IN,...",
                  "with --carry_state, outputs that become the next index's inputs"),
           valued(kText, "backends", '\0', "A,B",
                  "the first that works is the default; the scheduler chooses among all")}));
}

Command profile() {
  return step("profile", "onecc profile", "time a model and each of its operators",
              with_run_settings(
                  {model(), backend(), threads(), signature(),
                   number(kInteger, "runs", 1, 1e6, "how many runs to time"), inputs_or_seeded(),
                   toggle("json", "print JSON"), toggle("no_tune", "do not tune the kernels first"),
                   valued(kText, "backends", '\0', "A,B",
                          "first measure every operator on each of these, and record the times"),
                   toggle("explain", "say why each operator runs where it does"),
                   valued(kOutputFolder, "save_package", '\0', "DIR",
                          "becomes a package of the model with this run's tuning and placement")}));
}

Command bench() {
  return step(
      "bench", "onecc bench", "time each layer on every backend and kernel variant",
      {model(), valued(kText, "backends", 'b', "A,B", "by default all that work here"), threads(),
       signature(), inputs_or_seeded(), half_precision(), brain_floats(),
       number(kInteger, "runs", 1, 1e4, "how many runs to time of each variant"),
       choice("format", 'f', "of the report", {"table", "csv", "html"}),
       valued(kOutputFile, "output", 'o', "FILE", "gets the report in place of standard output")});
}

Option times_file(OptionKind kind, std::string_view help) {
  return positional(valued(kind, "file", '\0', "FILE", help));
}

}  // namespace

std::vector<Command> run_commands() {
  return {with_drivers("infer", infer()),
          with_drivers("profile", profile()),
          bench(),
          step("exec_time", "onecc exec_time", "manage the times that the scheduler works from",
               {toggle("json", "print JSON")}),
          step("exec_time-show", "onecc exec_time show", "list the times on record",
               {toggle("json", "print them in ONE's layout")}),
          step("exec_time-import", "onecc exec_time import", "add the times of an exec_time.json",
               {required(times_file(kInputFile, "in ONE's layout"))}),
          step("exec_time-export", "onecc exec_time export", "write the times in ONE's layout",
               {times_file(kOutputFile, "where to; by default standard output")}),
          step("exec_time-reset", "onecc exec_time reset", "drop the times on record",
               {valued(kText, "backends", 'b', "A,B", "only those of these backends")})};
}

}  // namespace oned::rows
