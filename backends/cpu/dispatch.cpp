#include "backends/cpu/dispatch.h"

namespace oned::cpu {

std::vector<const KernelTable*> native_tables() {
  std::vector<const KernelTable*> tables;
#ifdef __x86_64__
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") &&
                          __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (has_avx512 && __builtin_cpu_supports("avx512vnni")) tables.push_back(&kAvx512Vnni);
  if (has_avx512) tables.push_back(&kAvx512);
  if (has_avx2) tables.push_back(&kAvx2);
#endif
  tables.push_back(&kPortable);
  return tables;
}

const KernelTable& exact_form(const KernelTable* table) {
  return table == &kPortable ? kPortableExact : *table;
}

}  // namespace oned::cpu
