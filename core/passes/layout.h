#pragma once

#include "core/ir/model.h"

namespace oned {

/// Gives each connected region of operators that work in any order of axes the order in which the
/// transposes around it move the fewest bytes. Those between two convolutions then cancel.
void settle_layout(Model& model);

/// Each input of rank 4 of the main graph gets its channels last. Then the layout settles.
void inputs_to_nhwc(Model& model);
/// The same for the outputs.
void outputs_to_nhwc(Model& model);

}  // namespace oned
