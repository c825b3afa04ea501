#include "backends/cpu/cpu_backend.h"

#include "backends/cpu/claims.h"
#include "backends/cpu/dispatch.h"

namespace oned {
namespace {

/// Those that fuse come before those that would take the last operator alone.
constexpr cpu::Claimer kClaimers[] = {
    cpu::claim_depthwise,  cpu::claim_gemm,          cpu::claim_binary,
    cpu::claim_conversion, cpu::claim_pool,          cpu::claim_mean,
    cpu::claim_softmax,    cpu::claim_concatenation, cpu::claim_pad,
};

class CpuBackend : public Backend {
 public:
  explicit CpuBackend(const cpu::KernelTable& table) : table_(table) {}

  std::optional<Claim> claim(const Node& node, Fusion fusion) const override {
    for (const cpu::Claimer claimer : kClaimers) {
      if (std::optional<Claim> claim = claimer({node, fusion, table_})) return claim;
    }
    return std::nullopt;
  }

 private:
  const cpu::KernelTable& table_;
};

}  // namespace

std::shared_ptr<const Backend> make_cpu_backend() {
  return make_cpu_backend(*cpu::native_tables().front());
}

std::shared_ptr<const Backend> make_cpu_backend(const cpu::KernelTable& table) {
  return std::make_shared<CpuBackend>(table);
}

}  // namespace oned
