#include "backends/builtin.h"

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"

namespace oned {

Backends builtin_backends() {
  return Backends({{"cpu", make_cpu_backend(), make_exact_cpu_backend()},
                   {"reference", make_reference_backend()}});
}

}  // namespace oned
