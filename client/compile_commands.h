#pragma once

#include "client/queries.h"

namespace oned {

/// `onecc compile`.
void compile_model(const Query& query);

/// `onecc init`.
void write_cfg(const Query& query);

}  // namespace oned
