#pragma once

#include <map>

#include "client/nnfw/include/nnfw_experimental.h"
#include "core/runtime/backends.h"

namespace oned::nnfw {

/// By custom code.
using CustomOperators = std::map<std::string, nnfw_custom_eval>;

/// The same backends, and one more that calls the app's functions.
Backends with_custom_operators(const Backends& backends, CustomOperators operators);

}  // namespace oned::nnfw
