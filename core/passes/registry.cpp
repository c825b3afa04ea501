#include "core/passes/registry.h"

#include <algorithm>

#include "core/options/pass_names.h"
#include "core/passes/families.h"

namespace oned {
namespace {

constexpr std::span<const Pass> (*kFamilies[])() = {
    interface_passes,
    bcq_passes,
    duplicate_passes,
    constant_folding_passes,
    custom_operator_passes,
    identity_passes,
    activation_recognition_passes,
    normalization_passes,
    rotary_passes,
    affine_fusion_passes,
    activation_fusion_passes,
    merging_passes,
    movement_fusion_passes,
    preactivation_passes,
    transpose_passes,
    reshape_passes,
    expansion_passes,
};

/// Whether `--auto` leaves `pass` out because it would undo one that the user asked for.
bool gives_way(std::string_view pass, std::span<const std::string_view> names) {
  return pass == "fuse_hardswish" && std::ranges::count(names, "decompose_hardswish") > 0;
}

}  // namespace

std::vector<Pass> all_passes() {
  std::vector<Pass> passes;
  for (const auto family : kFamilies) {
    for (Pass pass : family()) {
      const PassName& entry = find_pass(pass.name);
      if ((entry.groups & kInAuto) == 0) pass.selection = Selection::kByNameOnly;
      passes.push_back(entry.result >= PassResult::kChangesValues ? pass.altering() : pass);
    }
  }
  return passes;
}

std::vector<Pass> select_passes(std::span<const std::string_view> names, bool automatic) {
  static const std::vector<Pass> kAll = all_passes();
  std::vector<std::string_view> named;
  for (const std::string_view name : names) named.push_back(find_pass(name).name);
  std::vector<Pass> passes;
  std::ranges::copy_if(kAll, std::back_inserter(passes), [&](const Pass& pass) {
    return std::ranges::count(named, pass.name) > 0 ||
           (automatic && pass.selection == Selection::kAuto && !gives_way(pass.name, named));
  });
  for (Pass& pass : passes) pass.may_grow = std::ranges::count(named, pass.name) > 0;
  // The layout pass moves transposes either way, and would take back those that go too far.
  if (std::ranges::count(passes, "convert_nchw_to_nhwc", &Pass::name) > 0) {
    std::erase_if(passes, [](const Pass& pass) { return pass.name == "forward_transpose_op"; });
  }
  return passes;
}

}  // namespace oned
