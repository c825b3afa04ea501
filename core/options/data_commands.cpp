#include "core/options/table_rows.h"

namespace oned::rows {

std::vector<Command> data_commands() {
  return {unbuilt_command("create-quant-dataset", "onecc create-quant-dataset")};
}

}  // namespace oned::rows
