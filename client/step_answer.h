#pragma once

#include <nlohmann/json_fwd.hpp>

#include "client/connection.h"

namespace oned {

/// Runs a step that has no outputs, and returns the JSON that it prints.
nlohmann::ordered_json answer_of(const Invocation& step, Connection& daemon, Reporter& reporter);

/// Bytes of a path that are not UTF-8 become U+FFFD.
std::string printed_json(const nlohmann::ordered_json& value);

}  // namespace oned
