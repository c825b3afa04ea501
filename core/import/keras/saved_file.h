#pragma once

#include "core/import/keras/layer.h"

namespace oned::keras {

struct SavedModel {
  Version version;
  /// Its layers have their weights.
  Layer model;
};

/// Reads a `.h5` or a `.keras` file.
SavedModel read_saved_file(const Bytes& file);

}  // namespace oned::keras
