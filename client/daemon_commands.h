#pragma once

#include "client/queries.h"

namespace oned {

/// `onecc status`.
void show_status(const Query& query);

/// `onecc shutdown`. Returns once the daemon has gone.
void shut_down(const Query& query);

}  // namespace oned
