#include "backends/cpu/dispatch.h"

#include <sys/auxv.h>

#include "core/base/error.h"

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
#elif defined(__aarch64__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) tables.push_back(&kNeonDot);
  tables.push_back(&kNeon);
#endif
  tables.push_back(&kPortable);
  return tables;
}

const KernelTable& native_table(std::string_view name) {
  std::vector<std::string> names;
  for (const KernelTable* table : native_tables()) {
    if (name.empty() || name == table->name) return *table;
    names.emplace_back(table->name);
  }
  fail("this CPU has no instruction set '", name, "', but ", join(names));
}

const BfloatKernels* native_bfloat_kernels([[maybe_unused]] const KernelTable& table) {
#ifdef __x86_64__
  if (&table == &kAvx512Vnni && __builtin_cpu_supports("avx512bf16")) return &kAvx512Bfloat;
#endif
  return nullptr;
}

const KernelTable& exact_form(const KernelTable* table) {
  return table->name == std::string_view(kPortable.name) ? kPortableExact : *table;
}

}  // namespace oned::cpu
