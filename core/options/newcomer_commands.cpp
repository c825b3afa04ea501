#include "core/options/table_rows.h"

namespace oned::rows {

std::vector<Command> newcomer_commands() { return {}; }

}  // namespace oned::rows
