#pragma once

#include <span>
#include <vector>

#include "core/ir/model.h"
#include "core/pipeline/step.h"

namespace oned {

/// Whether each file has one more leading axis than its input, of the same length in all.
enum class Stacked { kNo, kYes };

/// Reads one .npy file per input of the main graph, and returns them in its order. A file with a
/// label goes to the input of that name, and the others take the rest in order. Fails, naming the
/// input and the file, on a wrong count, type or shape.
std::vector<Tensor> bind_inputs(const Model& model, std::span<const InputFile> files,
                                Stacked stacked = Stacked::kNo);

}  // namespace oned
