#pragma once

#include "core/import/common/cut.h"
#include "core/options/options.h"

namespace oned {

/// Reads --input_arrays, --input_shapes and --output_arrays. Fails as bad usage.
Cut cut_from(const Options& options);

}  // namespace oned
