#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/ir/graph.h"

namespace oned {

/// The type that each of a float graph's `ports` is to have once it is quantized to `dtype`.
/// `asked` is empty, or has one type for all float ports, or one per port. Fails as bad usage,
/// naming `option`, if that does not fit.
std::vector<DType> port_types(std::span<Value* const> ports, std::span<const DType> asked,
                              DType dtype, std::string_view option);

/// Puts a QUANTIZE or DEQUANTIZE at each port of a quantized graph that is not of its type. Ports
/// keep their names.
void convert_ports(Graph& graph, std::span<const DType> inputs, std::span<const DType> outputs);

}  // namespace oned
