#pragma once

#include "core/ir/tensor.h"

namespace oned::tensorflow {

namespace wire {
class Shape;
class Tensor;
}  // namespace wire

Shape read_shape(const wire::Shape& shape);

/// Fails unless the shape is known, and within our limits.
TensorType read_static_type(int64_t code, const wire::Shape& shape);

/// Raw elements stay in the message, which `owner` keeps alive.
Tensor read_tensor(const wire::Tensor& tensor, const std::shared_ptr<const void>& owner);

}  // namespace oned::tensorflow
