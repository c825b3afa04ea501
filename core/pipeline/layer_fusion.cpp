#include "core/pipeline/layer_fusion.h"

#include "core/passes/layout.h"
#include "core/passes/registry.h"
#include "core/rewrite/driver.h"

namespace oned {

Model fuse_layers(Model model) {
  constexpr std::string_view kPasses[] = {
      "fuse_activation_function",      "fuse_add_with_conv", "fuse_add_with_dwconv",
      "fuse_add_with_fully_connected", "fuse_mul_with_conv", "fuse_mul_with_dwconv",
      "fuse_mul_with_fullyconnected"};
  settle_layout(model);
  apply_passes(model, select_passes(kPasses));
  return model;
}

}  // namespace oned
