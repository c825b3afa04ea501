#include "core/options/table_rows.h"

namespace oned::rows {

std::vector<Command> codegen_commands() {
  Option backend = required(valued(OptionKind::kText, "backend", 'b', "NAME", "what to generate"));
  backend.choices = {"c"};
  return {
      step("codegen", "onecc codegen", "turn a model into C99 that needs no runtime",
           {backend, model(), signature(),
            required(valued(OptionKind::kOutputFolder, "output_dir", 'o', "DIR",
                            "gets model.c, model.h and main.c")),
            unbuilt(OptionKind::kText, "backends"), unbuilt(OptionKind::kText, "target", 'T')})};
}

}  // namespace oned::rows
