#pragma once

#include <vector>

#include "core/pipeline/feedback.h"
#include "core/pipeline/image_files.h"

namespace oned {

/// Whether each file has one more leading axis than its input, of the same length in all.
enum class Stacked { kNo, kYes };

/// Reads an image, .npy, HDF5 or raw file per input, or one HDF5 file for all, and returns them in
/// the inputs' order. A file with a label goes to the input of that name, and the others take the
/// rest in order. Fails, naming the input and the file, on a wrong count, type or shape.
///
/// An input in `feedback` is never stacked, takes a file only by name, and is zero without one.
std::vector<Tensor> bind_inputs(const EntryPoint& entry, std::span<const InputFile> files,
                                ImageFiles& images, Stacked stacked = Stacked::kNo,
                                const Feedback& feedback = {});

/// The step's "input" files, or else seeded data.
std::vector<Tensor> given_or_seeded_inputs(const Step& step, const EntryPoint& entry,
                                           Reporter& reporter);

}  // namespace oned
