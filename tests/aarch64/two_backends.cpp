// Takes the place of the files that need OpenCL and plug-ins.

#include "backends/builtin.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "tests/conformance/chosen_backend.h"

namespace oned {

Backends builtin_backends() {
  return Backends({{"cpu", make_cpu_backend()}, {"reference", make_reference_backend()}});
}

bool is_a_backend_chosen() { return false; }

void check_chosen_backend(const Model&, const std::vector<Tensor>&, const Tensor&) {
  fail("this build has no other backend");
}

}  // namespace oned
