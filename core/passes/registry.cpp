#include "core/passes/registry.h"

#include <algorithm>

#include "core/passes/families.h"

namespace oned {

std::vector<Pass> all_passes() {
  std::vector<Pass> passes;
  for (const std::span<const Pass> family :
       {constant_folding_passes(), affine_fusion_passes(), activation_fusion_passes(),
        transpose_passes(), reshape_passes()}) {
    passes.insert(passes.end(), family.begin(), family.end());
  }
  return passes;
}

std::vector<Pass> select_passes(std::span<const std::string_view> names, bool automatic) {
  std::vector<Pass> passes = all_passes();
  for (const std::string_view name : names) {
    if (std::ranges::count(passes, name, &Pass::name) == 0) {
      fail_as(ErrorKind::kUsage, "there is no pass ", name);
    }
  }
  std::erase_if(passes, [&](const Pass& pass) {
    const bool is_implied = automatic && pass.selection == Selection::kAuto;
    return !is_implied && std::ranges::count(names, pass.name) == 0;
  });
  return passes;
}

}  // namespace oned
