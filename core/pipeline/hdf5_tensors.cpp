#include "core/pipeline/hdf5_tensors.h"

#include <algorithm>

#include "core/formats/hdf5_samples.h"
#include "core/pipeline/step_files.h"
#include "core/pipeline/tensor_files.h"

namespace oned {
namespace {

/// Each input's tensors of all samples, along a new axis.
std::vector<Tensor> stacked_samples(const Hdf5Samples& file, std::span<const ValueInfo> inputs) {
  const int64_t count = file.count();
  std::vector<Tensor> stacks = read_sample(file, 0, inputs);
  std::vector<std::vector<std::byte>> elements(stacks.size());
  for (int64_t sample = 0; sample < count; ++sample) {
    const std::vector<Tensor> tensors = read_sample(file, sample, inputs);
    const auto is_alike = [](const Tensor& a, const Tensor& b) {
      return a.type.dtype == b.type.dtype && a.type.shape.same_as(b.type.shape);
    };
    require(std::ranges::equal(tensors, stacks, is_alike), "sample ", sample,
            " differs from sample 0 in its types or shapes; `onecc eval` takes such samples");
    for (size_t i = 0; i < tensors.size(); ++i) {
      const std::span<const std::byte> bytes = tensors[i].data.span();
      elements[i].insert(elements[i].end(), bytes.begin(), bytes.end());
    }
  }
  for (size_t i = 0; i < stacks.size(); ++i) {
    stacks[i].type.shape = Shape{count} + stacks[i].type.shape;
    stacks[i].data = Bytes::of(elements[i]);
  }
  return stacks;
}

}  // namespace

std::vector<Tensor> read_sample(const Hdf5Samples& file, int64_t sample,
                                std::span<const ValueInfo> ports) {
  std::vector<Tensor> tensors = file.read(sample);
  if (file.is_raw()) {
    std::vector<Bytes> parts(tensors.size());
    std::ranges::transform(tensors, parts.begin(), &Tensor::data);
    return from_raw_parts(parts, ports);
  }
  for (size_t i = 0; i < std::min(tensors.size(), ports.size()); ++i) {
    if (ports[i].type.dtype != DType::kBool || tensors[i].type.dtype != DType::kUInt8) continue;
    require_booleans(tensors[i].data);
    tensors[i].type.dtype = DType::kBool;
  }
  return tensors;
}

std::vector<Tensor> read_hdf5_inputs(const InputFile& file, std::span<const ValueInfo> inputs,
                                     Stacked stacked, Reporter& reporter) {
  const Hdf5Samples samples(map_input(file));
  require(samples.count() > 0, "it holds no samples");
  if (stacked == Stacked::kNo && samples.count() > 1) {
    reporter.warn(concat("only the first of the ", samples.count(), " samples in ", file.name,
                         " is used; `infer --each` runs all"));
  }
  std::vector<Tensor> tensors =
      stacked == Stacked::kYes ? stacked_samples(samples, inputs) : read_sample(samples, 0, inputs);
  require(tensors.size() == inputs.size(), "a sample has ", tensors.size(),
          " tensors, but it is given for ", inputs.size(),
          inputs.size() == 1 ? " input" : " inputs");
  return tensors;
}

std::vector<Tensor> read_test_tensors(const Bytes& file, std::span<const ValueInfo> ports) {
  const Hdf5Samples samples(file);
  require(samples.count() == 1, "it has ", samples.count(), " samples, and not one");
  return read_sample(samples, 0, ports);
}

void write_test_tensors(const std::filesystem::path& path, std::span<const Tensor> tensors) {
  write_hdf5_test_tensors(path, tensors);
}

}  // namespace oned
