#pragma once

#include "core/pipeline/run_options.h"

namespace oned {

/// Creates a package of the model, with settings that make it run as it has just run.
void save_tuned_package(const std::filesystem::path& folder, const ModelToRun& model,
                        const Tuning& tuning);

}  // namespace oned
