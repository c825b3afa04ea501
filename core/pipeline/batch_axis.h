#pragma once

// Whether requests may be joined along their first axis. Each check fails with the reason.

#include "core/pipeline/entry_point.h"
#include "core/runtime/session.h"

namespace oned {

/// Every port has a first axis, of any size if `must_grow`, and the model has no state.
void require_batch_axis(const Model& model, const EntryPoint& entry, bool must_grow);

/// Two samples give the same results together as apart.
void require_independent_rows(Session& session, const std::vector<Tensor>& inputs);

}  // namespace oned
