#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/rewrite/pass.h"

namespace oned {

/// Every pass, in the order in which they are tried on a node. A pass may come in several parts.
std::vector<Pass> all_passes();

/// The named passes, and with `automatic` also those of `--auto`, in the order of all_passes().
/// convert_nchw_to_nhwc takes the place of forward_transpose_op. Fails as bad usage on an unknown
/// name.
std::vector<Pass> select_passes(std::span<const std::string_view> names, bool automatic = false);

}  // namespace oned
