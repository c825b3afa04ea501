#pragma once

#include "core/pipeline/step.h"
#include "proto/oned/v1/worker.pb.h"

namespace oned {

/// The step "driver", in a worker. The driver starts in a folder where its files lie as its words
/// name them.
void run_driver(const v1::InstalledDriver& driver, const Step& step, Reporter& reporter);

}  // namespace oned
