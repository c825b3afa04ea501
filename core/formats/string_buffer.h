#pragma once

// A string tensor in a model file: the count, each string's offset and the end, then the
// characters.

#include "core/ir/tensor.h"

namespace oned {

/// The elements of a string tensor of this static shape. Fails if the buffer is malformed.
Bytes decode_strings(const Bytes& buffer, const Shape& shape);
Bytes encode_strings(std::span<const std::string_view> strings);

}  // namespace oned
