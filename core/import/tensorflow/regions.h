#pragma once

#include "core/import/tensorflow/source.h"

namespace oned::tensorflow {

/// Rewrites the Switch, Merge, Enter and Exit nodes that `entry` needs as If, Case and While nodes,
/// whose routines are parts of the same graph. Every edge keeps its meaning.
void nest_control_flow(SourceNodes& nodes, const Routine& entry);

}  // namespace oned::tensorflow
