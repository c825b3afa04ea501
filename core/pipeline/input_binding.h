#pragma once

#include <map>
#include <vector>

#include "core/pipeline/entry_point.h"
#include "core/pipeline/step.h"

namespace oned {

/// For each input that an output of the last run feeds, that output's place.
using Feedback = std::map<size_t, size_t>;

/// Reads "OUTPUT=INPUT,...", with names or places. Fails unless each pair fits.
Feedback parse_feedback(const EntryPoint& entry, const std::string& pairs);

/// An output as the next value of an input, which may be quantized on another scale.
Tensor fed_back(const TensorView& output, const TensorType& input);
/// A fed input's first value. Its unknown sizes are 1.
Tensor zeros_of(TensorType type);

/// Whether each file has one more leading axis than its input, of the same length in all.
enum class Stacked { kNo, kYes };

/// Reads one .npy file per input, and returns them in the inputs' order. A file with a label goes
/// to the input of that name, and the others take the rest in order. Fails, naming the input and
/// the file, on a wrong count, type or shape.
///
/// An input in `feedback` is never stacked, takes a file only by name, and is zero without one.
std::vector<Tensor> bind_inputs(const EntryPoint& entry, std::span<const InputFile> files,
                                Stacked stacked = Stacked::kNo, const Feedback& feedback = {});

}  // namespace oned
