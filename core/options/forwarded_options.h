#pragma once

#include "core/options/commands.h"

namespace oned {

/// Options that `compile` and `init` take only to hand them on.
struct ForwardedOptions {
  /// The names of the steps that get them. "import" stands for every importer.
  std::vector<std::string_view> stages;
  std::vector<Option> options;

  bool are_for(std::string_view command) const;
};

const std::vector<ForwardedOptions>& forwarded_options();

/// ONE's switches of `one-init`, which go to `optimize`. The others need the first.
inline constexpr std::string_view kLayoutPasses[] = {
    "convert_nchw_to_nhwc", "nchw_to_nhwc_input_shape", "nchw_to_nhwc_output_shape"};

}  // namespace oned
