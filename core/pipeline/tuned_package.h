#pragma once

#include "core/pipeline/run_options.h"

namespace oned {

/// Creates a package of the model, with settings that make it run as it has just run. It keeps
/// the annotations and the test case of `source`.
void save_tuned_package(const std::filesystem::path& folder, const ModelToRun& model,
                        const Tuning& tuning, const InputFile& source);

}  // namespace oned
