#pragma once

// Tuning as one line of text, in the daemon's cache and in a package's configuration.

#include <optional>
#include <string>

#include "core/pipeline/step.h"
#include "core/runtime/tuning.h"

namespace oned {

/// The format's version, a name for this model of CPU, and KEY:VARIANT for each task.
std::string tuning_text(const Tuning& tuning);
/// Fails, with the reason, if it is damaged or not for this CPU.
Tuning parse_tuning(const std::string& text);

/// All that was measured on this CPU so far.
Tuning remembered_tuning(const Step& step);
void remember_tuning(const Step& step, const Tuning& tuning);

}  // namespace oned
