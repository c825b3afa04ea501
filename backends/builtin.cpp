#include "backends/builtin.h"

#include "backends/reference/reference_backend.h"

namespace oned {

Backends builtin_backends() { return Backends({{"reference", make_reference_backend()}}); }

}  // namespace oned
