#pragma once

// The two forms in which steps print their results.

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/base/table.h"

namespace oned {

using Json = nlohmann::ordered_json;

/// Bytes of a name that are not UTF-8 become U+FFFD.
std::string json_text(const Json& value);

}  // namespace oned
