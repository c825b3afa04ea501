#pragma once

#include "core/ir/graph.h"

namespace oned {

/// Fails unless a sparse constant's indices fit its shape and the number of its stored elements,
/// which it does not read.
void verify_sparse(const ValueInfo& constant);

/// The elements of a verified sparse constant, with zeros where none is stored.
Bytes densified(const ValueInfo& constant);

}  // namespace oned
