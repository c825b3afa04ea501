#include "core/options/table_rows.h"

namespace oned::rows {

std::vector<Command> tensorflow_commands() {
  return {unbuilt_command("import-tf", "onecc import tf"),
          unbuilt_command("import-bcq", "onecc import bcq")};
}

}  // namespace oned::rows
