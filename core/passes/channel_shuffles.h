#pragma once

#include "core/ir/model.h"

namespace oned {

/// Each reshape(transpose(reshape(x))) that shuffles one axis becomes a GATHER, which works in any
/// order of axes.
void gather_channel_shuffles(Model& model);

}  // namespace oned
