#pragma once

#include "client/queries.h"

namespace oned {

/// `onecc doctor`. It reports in full, and then fails as a check if it has found a problem.
void check_setup(const Query& query);

}  // namespace oned
