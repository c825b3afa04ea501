#pragma once

#include <span>
#include <string_view>

#include "core/pipeline/entry_point.h"
#include "core/pipeline/image_files.h"
#include "core/quantize/samples.h"

namespace oned {

/// Opens `files`, as a step's "input_data" has them, in an `--input_data_format`. Raw bytes get the
/// types of the graph's inputs. `entry` adds its names for them to those that a .npz file may use.
Samples open_samples(std::span<const InputFile> files, std::string_view format, const Graph& graph,
                     ImageFiles& images, const EntryPoint* entry = nullptr);

/// The files of each sample. `files` has a list, then each file that it names.
std::vector<std::vector<InputFile>> listed_files(std::span<const InputFile> files);

}  // namespace oned
