#include "backends/cpu/kernels/neon.h"

namespace oned::cpu {

constinit const KernelTable kNeon = make_table<Neon>("neon");

}  // namespace oned::cpu
