#pragma once

// ONE's origin tables, two metadata entries, say which operators of the first model each operator
// of the main graph stems from. In memory the nodes hold their origins, and follow rewrites.

#include "core/ir/model.h"

namespace oned {

constexpr std::string_view kSourceTable = "ONE_source_table";
constexpr std::string_view kOperatorTable = "ONE_op_table";

/// Makes each operator its own origin, unless the model has the tables already.
void start_origins(Model& model);

/// Gives the operators what the model's kOperatorTable lists. Fails if that is truncated.
void restore_origins(Model& model);

/// A current kOperatorTable. An operator that was added without origins, such as a QUANTIZE at a
/// port, gets those of a neighbour.
Bytes encode_origins(const Graph& graph);

}  // namespace oned
