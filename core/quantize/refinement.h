#pragma once

#include "core/quantize/quantizer.h"

namespace oned {

/// Turns each average pool over a whole image into a MEAN, which TFLite lets have a scale of its
/// own. An average is far narrower than what it is taken of.
void replace_global_pools(Model& model);

/// Lowers the error of the same schemes. Each remedy stays only if it brings the outputs nearer to
/// the float model's on `samples`.
void refine(Quantizer& quantizer, const Samples& samples);

}  // namespace oned
