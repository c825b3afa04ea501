#pragma once

#include "core/pipeline/step.h"

namespace oned {

void run_show_times(const Step& step, const Backends& backends, Reporter& reporter);
void run_import_times(const Step& step, const Backends& backends, Reporter& reporter);
void run_export_times(const Step& step, const Backends& backends, Reporter& reporter);
void run_reset_times(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
