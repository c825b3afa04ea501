#pragma once

#include <span>
#include <string>

#include "core/ir/model.h"

namespace oned {

/// Makes the named tensors the main graph's outputs, one for each that it has. Fails, with nothing
/// changed, on another count or an unknown name.
void change_outputs(Model& model, std::span<const std::string> names);

}  // namespace oned
