#pragma once

#include <map>

#include "core/pipeline/entry_point.h"

namespace oned {

/// For each input that an output of the last run feeds, that output's place.
using Feedback = std::map<size_t, size_t>;

/// Reads "OUTPUT=INPUT,...", with names or places. Fails unless each pair fits.
Feedback parse_feedback(const EntryPoint& entry, const std::string& pairs);

/// An output as the next value of an input, which may be quantized on another scale.
Tensor fed_back(const TensorView& output, const TensorType& input);
/// A fed input's first value. Its unknown sizes are 1.
Tensor zeros_of(TensorType type);

}  // namespace oned
