#pragma once

// Inputs and test cases in HDF5. The serving-only daemon has refusals in place of these functions,
// and so needs no HDF5. Messages do not name the file.

#include "core/pipeline/input_binding.h"

namespace oned {

class Hdf5Samples;

/// Raw datasets get the types of `ports`, and so do bytes where those are booleans.
std::vector<Tensor> read_sample(const Hdf5Samples& file, int64_t sample,
                                std::span<const ValueInfo> ports);

/// Its first sample, or all along a new axis.
std::vector<Tensor> read_hdf5_inputs(const InputFile& file, std::span<const ValueInfo> inputs,
                                     Stacked stacked, Reporter& reporter);

/// Fails unless the file has one sample.
std::vector<Tensor> read_test_tensors(const Bytes& file, std::span<const ValueInfo> ports);
void write_test_tensors(const std::filesystem::path& path, std::span<const Tensor> tensors);

}  // namespace oned
