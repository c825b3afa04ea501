#pragma once

#include "core/evaluate/scorer.h"
#include "core/pipeline/entry_point.h"
#include "core/pipeline/step.h"

namespace oned {

/// The scorer that the step's rows::scoring_options() describe, or null if it has no --labels.
/// Fails unless the labels are those of `sample_count` samples.
std::unique_ptr<Scorer> open_scorer(const Step& step, const EntryPoint& entry,
                                    int64_t sample_count);

}  // namespace oned
