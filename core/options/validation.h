#pragma once

#include <string>
#include <string_view>

#include "core/options/commands.h"
#include "core/options/options.h"

namespace oned {

/// Fails as bad usage unless `option` is built and takes `value`.
void check_value(const Option& option, const std::string& value);

/// Checks a step's options, which hold no paths, and fills in the defaults. Fails as bad usage.
Options complete_options(const Command& command, Options options);

}  // namespace oned
