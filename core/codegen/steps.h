#pragma once

#include <vector>

#include "core/codegen/step_writer.h"

namespace oned::codegen {

/// The value whose bytes this one is, past any reshapes.
const Value& storage_of(const Value& value);

/// A function for each operator but the reshapes. The graph's constants must be folded.
/// Fails with a list of all that cannot be generated.
std::vector<StepFunction> write_steps(const Graph& graph, ConstantPool& constants,
                                      bool rounds_once);

}  // namespace oned::codegen
