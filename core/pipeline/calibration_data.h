#pragma once

#include <span>
#include <string_view>

#include "core/pipeline/step.h"
#include "core/quantize/samples.h"

namespace oned {

/// Opens `files`, as a step's "input_data" has them, in an `--input_data_format`. Raw bytes get the
/// types of the graph's inputs.
Samples open_samples(std::span<const InputFile> files, std::string_view format, const Graph& graph);

}  // namespace oned
