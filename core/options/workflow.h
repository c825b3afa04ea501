#pragma once

#include "core/options/invocation.h"

namespace oned {

/// The steps of all the workflows in a file of `onecc -W`, each workflow after those that it names.
/// Its faults, and those of the cfg files that it refers to, are thrown together.
Agenda read_workflows(const std::filesystem::path& file);

}  // namespace oned
