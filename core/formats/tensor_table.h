#pragma once

// The schema's Tensor table, with its quantization and sparsity.

#include "core/formats/flat.h"
#include "core/formats/model_format.h"
#include "core/ir/graph.h"

namespace oned {
namespace circle {
struct Tensor;
}

/// All but the elements. An empty shape is unranked unless the table has `has_rank`: the caller
/// knows where it can only mean a scalar.
ValueInfo read_tensor(const circle::Tensor& tensor, ModelFormat format, const Bytes& file);

flat::Offset<circle::Tensor> write_tensor(flat::Builder& builder, const ValueInfo& value,
                                          ModelFormat format, uint32_t buffer);

}  // namespace oned
