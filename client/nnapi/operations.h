#pragma once

#include "core/ir/builder.h"

namespace oned::nnapi {

/// Fails unless we have that operation.
void require_operation(int32_t code);

/// Adds our operators for one of NNAPI's, and returns a value for each declared output. An omitted
/// input is null. Fails if the operands do not suit it.
std::vector<Value*> lower_operation(Builder& builder, int32_t code,
                                    const std::vector<Value*>& inputs,
                                    const std::vector<TensorType>& declared);

}  // namespace oned::nnapi
