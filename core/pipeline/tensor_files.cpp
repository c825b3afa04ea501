#include "core/pipeline/tensor_files.h"

#include <algorithm>

#include "core/options/spelling.h"

namespace oned {
namespace {

/// The input's type, with `size` for what is unknown.
TensorType with_size(const ValueInfo& input, int64_t size) {
  TensorType type{input.type.dtype};
  for (const Dim& dim : input.type.shape) type.shape.push_back(dim.value_or(size));
  return type;
}

}  // namespace

void require_booleans(const Bytes& bytes) {
  require(std::ranges::all_of(bytes.as<uint8_t>(), [](uint8_t byte) { return byte <= 1; }),
          "a boolean's byte must be 0 or 1");
}

bool has_extension(const InputFile& file, std::initializer_list<std::string_view> extensions) {
  const std::string own = lower_case(std::filesystem::path(file.name).extension().native());
  return std::ranges::count(extensions, own) > 0;
}

bool is_numpy(const InputFile& file) { return has_extension(file, {".npy", ".npz"}); }

std::vector<Tensor> split_raw(const Bytes& bytes, std::span<const ValueInfo> inputs) {
  int64_t fixed = 0, per_size = 0;
  std::vector<std::string> wanted;
  for (const ValueInfo& input : inputs) {
    const Shape& shape = input.type.shape;
    wanted.push_back(concat("'", input.name, "' ", input.type.dtype, shape));
    require(has_fixed_size(input.type.dtype) && input.type.dtype != DType::kString,
            "raw bytes cannot give the elements of input ", wanted.back(), "; use .npy files");
    require(shape.has_rank() && std::ranges::count(shape, false, &Dim::is_known) <= 1,
            "raw bytes cannot give the shape of input ", wanted.back(),
            "; use HDF5 with shapes, or .npy files");
    (shape.is_static() ? fixed : per_size) += with_size(input, 1).bytes();
  }
  const int64_t rest = std::ssize(bytes) - fixed;
  const int64_t size = per_size == 0 ? 0 : std::max<int64_t>(rest / per_size, 1);
  require(rest == size * per_size, "it has ", bytes.size(), " bytes, but ", fixed + size * per_size,
          " are needed for input ", join(wanted, " and "));

  std::vector<Tensor> tensors;
  size_t offset = 0;
  for (const ValueInfo& input : inputs) {
    const TensorType type = with_size(input, size);
    // Copied, since an input may start at any byte.
    tensors.push_back({type, Bytes::copy_of(bytes.span().subspan(offset, type.bytes()))});
    if (type.dtype == DType::kBool) require_booleans(tensors.back().data);
    offset += type.bytes();
  }
  return tensors;
}

std::vector<Tensor> from_raw_parts(std::span<const Bytes> parts,
                                   std::span<const ValueInfo> inputs) {
  if (parts.size() == 1) return split_raw(parts[0], inputs);
  require(parts.size() == inputs.size(), "it has ", parts.size(), " parts, but the model has ",
          inputs.size(), " inputs");
  std::vector<Tensor> tensors;
  tensors.reserve(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    with_context(concat("part ", i),
                 [&] { tensors.push_back(split_raw(parts[i], inputs.subspan(i, 1))[0]); });
  }
  return tensors;
}

}  // namespace oned
