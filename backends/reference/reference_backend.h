#pragma once

#include <memory>

#include "core/runtime/backend.h"

namespace oned {

/// Runs each operator's reference kernel, on one thread. It claims everything.
std::shared_ptr<const Backend> make_reference_backend();

}  // namespace oned
