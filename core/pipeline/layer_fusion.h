#pragma once

#include "core/ir/model.h"

namespace oned {

/// Folds biases, batch norms and activations into their layers. TensorFlow's converter did that for
/// ONE, so its users' cfg files do not ask for it.
Model fuse_layers(Model model);

}  // namespace oned
