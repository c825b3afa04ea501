#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Converts a model to circle, picking the importer by the file.
void run_import(const Step& step, const Backends& backends, Reporter& reporter);
void run_import_tflite(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
