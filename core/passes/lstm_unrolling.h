#pragma once

#include "core/ops/lstm.h"
#include "core/rewrite/pass.h"

namespace oned {

/// Spells out each step of a float LSTM, from a state of zeros.
Outcome unroll_lstm(Rewriter& rw, WithEffects<SequenceLstm> lstm);

}  // namespace oned
