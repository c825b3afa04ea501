#include "core/options/table_rows.h"

namespace oned::rows {

using enum OptionKind;

Option toggle(std::string_view name, std::string_view help, char letter) {
  return {.name = name, .letter = letter, .help = help};
}

Option valued(OptionKind kind, std::string_view name, char letter, std::string_view placeholder,
              std::string_view help) {
  return {.name = name, .letter = letter, .kind = kind, .placeholder = placeholder, .help = help};
}

Option required(Option option) {
  option.required = true;
  return option;
}

Option positional(Option option) {
  option.positional = true;
  return option;
}

Option with_default(std::string_view value, Option option) {
  option.default_value = value;
  return option;
}

Option choice(std::string_view name, char letter, std::string_view help, Names choices) {
  Option option = with_default(choices.front(), valued(kText, name, letter, "WORD", help));
  option.choices = std::move(choices);
  return option;
}

Option number(OptionKind kind, std::string_view name, double low, double high,
              std::string_view help) {
  Option option = valued(kind, name, '\0', kind == kInteger ? "N" : "X", help);
  option.low = low;
  option.high = high;
  return option;
}

Option input_path(std::string_view help) {
  return required(valued(kInputFile, "input_path", 'i', "FILE", help));
}

Option output_path() {
  return required(valued(kOutputFile, "output_path", 'o', "FILE", "the circle model to write"));
}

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

Option inputs_or_seeded() {
  return valued(kInputTensors, "input", '\0', "[NAME=]FILE",
                "once for each input; seeded data if left out");
}

Option half_precision() {
  return toggle("fp16_enable", "let devices store and compute floats in half precision");
}

Option brain_floats() {
  return toggle("bf16_enable", "let the CPU multiply a float layer's numbers as bfloat16");
}

Option executor() {
  return valued(kText, "executor", '\0', "NAME",
                "Linear, which is the default, Dataflow or Parallel");
}

Option optimization_group() {
  return valued(kTexts, "optimization_group", 'O', "NAME",
                "add the passes of the group O<NAME>, such as -O1");
}

std::vector<Option> cache_controls() {
  return {toggle("no_cache", "run each step, and keep none in the daemon's cache"),
          toggle("explain_cache", "say of each step why it runs, or that the cache has it")};
}

Option profile_data() {
  return toggle("generate_profile_data", "record which source operators each one stems from", 'p');
}

std::vector<Option> basic_controls() {
  return {toggle("help", "show this help", 'h'), toggle("version", "show the version", 'v'),
          toggle("verbose", "say more about what is done", 'V')};
}

std::vector<Option> client_controls() {
  std::vector<Option> controls = basic_controls();
  controls.push_back(valued(kText, "server", '\0', "ADDRESS",
                            "the daemon to use, unix:PATH or HOST:PORT; also $ONED_ADDRESS"));
  return controls;
}

Command step(std::string_view name, std::string_view typed, std::string_view summary,
             std::vector<Option> options) {
  Command command = {name, typed, summary, std::move(options), client_controls()};
  if (const Option* input = command.find_option("input"); input && input->kind == kInputTensors) {
    for (const Option& option : image_options()) {
      if (command.find_option(option.name) == nullptr) command.options.push_back(option);
    }
  }
  command.controls.push_back(
      valued(kText, "config", 'C', "FILE", "take missing options from this cfg file"));
  command.controls.push_back(
      valued(kText, "section", 'S', "NAME", "the section of it to read, if not the command's own"));
  for (const Option& control : cache_controls()) command.controls.push_back(control);
  command.is_step = true;
  if (command.find_option("output_path") != nullptr) command.log_beside = "output_path";
  return command;
}

Command query(std::string_view name, std::string_view typed, std::string_view summary,
              std::vector<Option> options) {
  return {name, typed, summary, std::move(options), client_controls()};
}

}  // namespace oned::rows
