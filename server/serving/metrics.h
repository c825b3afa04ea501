#pragma once

#include <string>

namespace oned {

class Serving;

/// In Prometheus's text format.
std::string metrics_text(const Serving& serving);

}  // namespace oned
