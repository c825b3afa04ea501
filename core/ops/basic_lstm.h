#pragma once

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"

namespace oned {

// LSTM with kernel_type BASIC: one step, in float32 or in uint8 with an int16 cell.
// Inputs: x, the last output, one matrix for both and for the gates input, cell, forget and output,
// its bias, and the last cell. Outputs: the output, the cell, x joined with the last output, and
// the gates' sums.

void infer_basic_lstm(Inference& io);
void run_basic_lstm(const Evaluation& io);

}  // namespace oned
