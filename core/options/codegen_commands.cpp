#include "core/options/table_rows.h"

namespace oned::rows {

Command with_drivers(std::string_view suffix, Command command) {
  command.driver_suffix = suffix;
  return command;
}

std::vector<Command> codegen_commands() {
  Option backend = required(valued(OptionKind::kText, "backend", 'b', "NAME", "what to generate"));
  backend.choices = {"c"};
  return {step("codegen", "onecc codegen", "turn a model into C99 that needs no runtime",
               {backend, model(), signature(),
                required(valued(OptionKind::kOutputFolder, "output_dir", 'o', "DIR",
                                "gets model.c, model.h and main.c"))})};
}

}  // namespace oned::rows
