#pragma once

#include <string_view>

#include "core/base/reporter.h"
#include "core/base/text.h"

namespace oned {

/// Sends the daemon's log to standard error. Details show only if `verbose`.
void start_logging(bool verbose);

void write_log(Severity severity, std::string_view line);

template <class... Parts>
void log(Severity severity, const Parts&... parts) {
  write_log(severity, concat(parts...));
}

}  // namespace oned
