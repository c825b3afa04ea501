#pragma once

#include <string>
#include <string_view>

#include "core/runtime/exec_time.h"

namespace oned {

/// Reads ONE's layout. Fails, saying where, on anything else.
ExecTimes parse_exec_times(std::string_view text);
std::string exec_times_text(const ExecTimes& times);

/// Adds what the side file says to the times that were read from `times_text`. If the two files do
/// not belong together, it takes only the hardware's identity. Fails on damage or another version.
void parse_exec_time_notes(std::string_view notes, std::string_view times_text, ExecTimes& times);
std::string exec_time_notes_text(const ExecTimes& times, std::string_view times_text);

}  // namespace oned
