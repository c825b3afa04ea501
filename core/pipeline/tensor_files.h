#pragma once

// What inputs and samples share of reading raw files. Messages do not name the file.

#include "core/ir/graph.h"
#include "core/pipeline/step.h"

namespace oned {

/// In any case.
bool has_extension(const InputFile& file, std::initializer_list<std::string_view> extensions);
bool is_numpy(const InputFile& file);

/// Cuts `bytes` into one tensor per input. What the fixed inputs leave gives the unknown size.
std::vector<Tensor> split_raw(const Bytes& bytes, std::span<const ValueInfo> inputs);
/// `parts` has the bytes of each input, or of all in one.
std::vector<Tensor> from_raw_parts(std::span<const Bytes> parts, std::span<const ValueInfo> inputs);

void require_booleans(const Bytes& bytes);

}  // namespace oned
