#pragma once

#include <filesystem>

#include "core/formats/model_format.h"
#include "core/ir/model.h"

namespace oned {

/// Reads and verifies a circle or TFLite file. Constants point into `file`, and their pages stay
/// untouched. Messages do not name the file.
Model read_model(const Bytes& file);

enum class BufferPlacement {
  /// Inside the FlatBuffer, where every reader finds them, unless it would pass 2 GiB.
  kAutomatic,
  kAfterFlatBuffer,
};

/// Writes a valid model, atomically. Constants go straight from where they lie to the file.
void write_circle(const Model& model, const std::filesystem::path& path,
                  BufferPlacement placement = BufferPlacement::kAutomatic);

/// The same as a TFLite file. The model must have none of circle's own operators and types.
void write_tflite(const Model& model, const std::filesystem::path& path);

}  // namespace oned
