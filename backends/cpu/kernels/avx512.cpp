#include "backends/cpu/kernels/avx512.h"

namespace oned::cpu {

constinit const KernelTable kAvx512 = make_table<Avx512>("avx512");

}  // namespace oned::cpu
