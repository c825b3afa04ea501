#pragma once

#include "server/http_routes.h"

namespace oned {

class QueuedJobs;
class Serving;

/// The page at /, and the routes under /api that it reads.
std::vector<HttpRoute> status_routes(QueuedJobs& jobs, Serving& serving);

}  // namespace oned
