#pragma once

// How C spells types, numbers and comments.

#include <string>
#include <string_view>
#include <vector>

#include "core/ir/tensor.h"

namespace oned::codegen {

constexpr TypeSet kByteTypes = {DType::kInt8, DType::kUInt8};
constexpr TypeSet kFloatOrBytes = kFloat32Only | kByteTypes;
/// What a generated program's tensors may hold.
constexpr TypeSet kTensorTypes = kFloatOrBytes | kIndexTypes;

/// For kTensorTypes and float64.
std::string c_type(DType type);

std::string literal(float value);
std::string literal(double value);
/// The elements of a tensor, with commas, in indented lines.
std::string initializer(const TensorView& tensor);

/// `function(argument, ...)`
std::string call(std::string_view function, const std::vector<std::string>& arguments);
/// `pointer[index]`
std::string element(std::string_view pointer, std::string_view index);

/// A one-line comment. Whatever could end it, or that is not plain ASCII, becomes an underscore.
std::string comment(std::string_view text);

}  // namespace oned::codegen
