#pragma once

#include "server/http_routes.h"

namespace oned {

class Serving;

/// The protocol's routes under /v2, and /metrics.
std::vector<HttpRoute> inference_routes(Serving& serving);

}  // namespace oned
