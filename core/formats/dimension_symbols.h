#pragma once

// The file's shapes only say -1, so the names of unknown sizes go into a metadata entry.

#include <string_view>
#include <vector>

#include "core/ir/model.h"

namespace oned {

constexpr std::string_view kSymbolsEntry = "oned_dimension_symbols";

/// For a file that numbers each graph's tensors in the order of values(). Empty without symbols.
Bytes encode_symbols(const Model& model);

/// Names the unknown sizes in `tensors`, which has a list per subgraph. Names that another tool's
/// edits have left behind, and an entry of a later version, are passed over.
void restore_symbols(const Bytes& entry, std::vector<std::vector<ValueInfo>>& tensors);

}  // namespace oned
