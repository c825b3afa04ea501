#pragma once

#include "core/options/invocation.h"

namespace oned {

/// The steps of a cfg file: for `onecc` and `one-build` those that it switches on, and for a step
/// that one. `arguments` are the command line's.
Agenda read_cfg_agenda(const std::filesystem::path& file, const Command& command,
                       const Arguments& arguments);

/// The command whose section has that name, if cfg files and workflows can run it. Else null.
const Command* find_stage(std::string_view section);

/// The sections of those commands, in the order in which a cfg file runs them.
std::span<const std::string_view> stage_sections();

}  // namespace oned
