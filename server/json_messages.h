#pragma once

// JSON in HTTP bodies.

#include <google/protobuf/message.h>

#include <nlohmann/json.hpp>

#include "core/pipeline/report.h"

namespace oned {

/// Fails as bad input if it is malformed, or nests too deep to be walked.
Json parse_json(std::string_view text);
std::string compact_text(const Json& value);

/// Unlike protobuf's own JSON, it has 64-bit integers as numbers, as Triton's clients expect.
Json to_json(const google::protobuf::Message& message);
/// Fails as bad input. Unknown keys are passed over.
void from_json(const Json& object, google::protobuf::Message& message);

}  // namespace oned
