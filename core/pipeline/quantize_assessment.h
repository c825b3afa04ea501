#pragma once

// How `onecc quantize` tells the user how good its result is.

#include "core/pipeline/step.h"
#include "core/quantize/quantizer.h"

namespace oned {

/// Prints the metrics that the step's --print_* flags ask for, or else the MAE.
void print_metrics(const Step& step, const Quantizer& quantizer, const Model& result,
                   const Samples& samples);

/// Needs the step's "output_path" written. Latency is measured on `backends`.
void write_report(const Step& step, const Quantizer& quantizer, const Lowered& result,
                  const Samples& samples, const Backends& backends);

}  // namespace oned
