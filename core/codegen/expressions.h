#pragma once

// The arithmetic that lowerings share, as C expressions.

#include <string>

#include "core/codegen/step_writer.h"
#include "core/ops/fused_activation.h"
#include "core/ops/integer_math.h"
#include "core/ops/window.h"

namespace oned::codegen {

/// Of a float.
std::string activated(Activation activation, const std::string& value);
/// The two bounds of an activation, for a kernel that writes `output`. Fails if it is no clamp.
std::string bounds(Activation activation, const TensorType& output);

/// A quantized element less its zero point.
std::string centred(const std::string& value, const TensorType& type);
/// An int32 times a factor, as int64.
std::string multiplied(const std::string& value, const Multiplier& factor);
/// The element of `output` that lies `steps` above its zero point, within the activation's bounds.
std::string uncentred(const std::string& steps, const TensorType& output,
                      Activation activation = Activation::kNone);
/// What rescale() gives for a number on the grid of `from`.
std::string rescaled(const std::string& value, const TensorType& from, const TensorType& to);
/// The same for an element, through a table; or the element as it is, if the grids are one.
std::string moved(StepWriter& writer, const std::string& value, const TensorType& from,
                  const TensorType& to);

/// The reference's float for each element.
std::vector<float> reals_of(const TensorView& tensor);

/// The initializer of an nn_axis. `spread` is a transposed convolution's stride.
std::string axis_fields(const WindowAxis& axis, int64_t spread = 1);

}  // namespace oned::codegen
