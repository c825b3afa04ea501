#pragma once

#include <span>
#include <string_view>

#include "core/ir/model.h"

namespace oned {

/// Every operator that we have a definition for.
std::span<const OpDef* const> all_operators();

/// By the schema's name, or null.
const OpDef* find_operator(std::string_view name);

/// Reads the text form, knowing all operators.
Model parse_model(std::string_view text);

}  // namespace oned
