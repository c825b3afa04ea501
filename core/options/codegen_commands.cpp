#include "core/options/table_rows.h"

namespace oned::rows {

std::vector<Command> codegen_commands() {
  const Option backend = valued(OptionKind::kText, "backend", 'b', "NAME",
                                "c, or a vendor's: NAME-compile gets the words after --");
  return {
      with_drivers("compile",
                   step("codegen", "onecc codegen", "turn a model into C99, or into an NPU's code",
                        {required(backend), model(), signature(),
                         required(valued(OptionKind::kOutputFolder, "output_dir", 'o', "DIR",
                                         "gets model.c, model.h and main.c"))})),
      driver_command()};
}

}  // namespace oned::rows
