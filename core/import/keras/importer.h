#pragma once

#include "core/import/common/cut.h"
#include "core/ir/model.h"

namespace oned::keras {

/// Whether it is an HDF5 file, or a zip archive with a Keras model's members.
bool looks_like_keras(const Bytes& file);

/// `cut` names tensors by their layers. Fails with the list of all that is unsupported.
Model import_model(const Bytes& file, const Cut& cut);

}  // namespace oned::keras
