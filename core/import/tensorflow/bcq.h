#pragma once

#include "core/base/reporter.h"
#include "core/import/tensorflow/source.h"
#include "core/ir/graph.h"

namespace oned::tensorflow {

/// Gives `graph` the further outputs that BcqBundle describes, from the constants named
/// `<weights>/bcqinfo_<item>`. Fails if some codes do not decode to their weights.
void add_bcq_outputs(const SourceNodes& nodes, Graph& graph, Reporter& reporter);

}  // namespace oned::tensorflow
