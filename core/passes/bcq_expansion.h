#pragma once

#include "core/ops/bcq.h"
#include "core/rewrite/pass.h"

namespace oned {

// Rules that give binary-coded operators float weights again, for a format that lacks them.

Outcome expand_bcq_product(Rewriter& rw, Op<BcqFullyConnected> layer);
Outcome expand_bcq_gather(Rewriter& rw, Op<BcqGather> gather);

}  // namespace oned
