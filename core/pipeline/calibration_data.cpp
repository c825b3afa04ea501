#include "core/pipeline/calibration_data.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "core/formats/hdf5_samples.h"
#include "core/formats/npy.h"
#include "core/options/sample_list.h"
#include "core/options/spelling.h"
#include "core/pipeline/numpy_samples.h"
#include "core/pipeline/step_files.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

/// The input's type, with `size` for what is unknown.
TensorType with_size(const ValueInfo& input, int64_t size) {
  TensorType type{input.type.dtype};
  for (const Dim& dim : input.type.shape) type.shape.push_back(dim.value_or(size));
  return type;
}

/// Cuts `bytes` into one tensor per input. What the fixed inputs leave gives the unknown size.
std::vector<Tensor> split_raw(const Bytes& bytes, std::span<const ValueInfo> inputs) {
  int64_t fixed = 0, per_size = 0;
  std::vector<std::string> wanted;
  for (const ValueInfo& input : inputs) {
    const Shape& shape = input.type.shape;
    wanted.push_back(concat("'", input.name, "' ", input.type.dtype, shape));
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
    offset += type.bytes();
  }
  return tensors;
}

/// `parts` has the bytes of each input, or of all in one.
std::vector<Tensor> from_raw(std::span<const Bytes> parts, std::span<const ValueInfo> inputs) {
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

Samples from_hdf5(const InputFile& file, const std::vector<ValueInfo>& inputs) {
  const auto data = std::make_shared<const Hdf5Samples>(file.path);
  Samples samples;
  for (int64_t i = 0, count = data->count(); i < count; ++i) {
    samples.names.push_back(concat("sample ", i, " of ", file.name));
  }
  samples.read = [data, inputs, is_raw = data->is_raw()](int64_t sample) {
    std::vector<Tensor> tensors = data->read(sample);
    if (!is_raw) return tensors;
    std::vector<Bytes> parts(tensors.size());
    std::ranges::transform(tensors, parts.begin(), &Tensor::data);
    return from_raw(parts, inputs);
  };
  return samples;
}

bool is_numpy(const InputFile& file) {
  const std::string extension = lower_case(fs::path(file.name).extension().native());
  return extension == ".npy" || extension == ".npz";
}

/// One sample, from a file for each input or one for all.
std::vector<Tensor> read_files(const std::vector<InputFile>& files, const NumpyInputs& numpy) {
  const std::span<const ValueInfo> inputs = numpy.inputs();
  std::vector<Bytes> parts(files.size());
  std::ranges::transform(files, parts.begin(), map_input);
  if (std::ranges::none_of(files, is_numpy)) return from_raw(parts, inputs);

  require(files.size() == 1 || files.size() == inputs.size(), "it has ", files.size(),
          " parts, but the model has ", inputs.size(), " inputs");
  std::vector<Tensor> tensors;
  if (files.size() == 1) tensors = numpy.arrays(parts[0]);
  for (size_t i = tensors.size(); i < inputs.size(); ++i) {
    tensors.push_back(with_context(concat("part ", i), [&] {
      return is_numpy(files[i]) ? read_npy(parts[i]) : split_raw(parts[i], inputs.subspan(i, 1))[0];
    }));
  }
  std::ranges::transform(tensors, inputs, tensors.begin(), with_batch_axis);
  return tensors;
}

Samples from_files(const std::vector<std::vector<InputFile>>& groups, const NumpyInputs& numpy) {
  Samples samples;
  for (const std::vector<InputFile>& group : groups) {
    std::vector<std::string> names(group.size());
    std::ranges::transform(group, names.begin(), &InputFile::name);
    samples.names.push_back(concat("sample ", samples.names.size(), " (", join(names), ")"));
  }
  samples.read = [groups, numpy](int64_t sample) { return read_files(groups[sample], numpy); };
  return samples;
}

std::vector<std::vector<InputFile>> files_in_folder(const InputFile& folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder.path, error);
  require(!error, "cannot read it as a folder: ", error.message());
  std::vector<std::vector<InputFile>> groups;
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_regular_file(error))
      groups.push_back({{folder.name / entry.path().filename(), entry}});
  }
  std::ranges::sort(groups, [](const auto& a, const auto& b) {
    return strverscmp(a[0].name.c_str(), b[0].name.c_str()) < 0;  // 10 follows 9.
  });
  return groups;
}

}  // namespace

std::vector<std::vector<InputFile>> listed_files(std::span<const InputFile> files) {
  std::map<std::string, const InputFile*> by_spelling;
  for (const InputFile& file : files.subspan(1)) by_spelling[file.label] = &file;
  std::vector<std::vector<InputFile>> groups;
  for (const std::vector<std::string>& line : parse_sample_list(map_input(files[0]).text())) {
    std::vector<InputFile>& group = groups.emplace_back();
    for (const std::string& written : line) {
      require(by_spelling.contains(written), "it names ", written, ", which the job does not have");
      group.push_back(*by_spelling[written]);
    }
  }
  return groups;
}

Samples open_samples(std::span<const InputFile> files, std::string_view format, const Graph& graph,
                     const EntryPoint* entry) {
  const NumpyInputs numpy(graph, entry);
  const auto open = [&] {
    const bool is_default = format == "h5" || format == "hdf5";
    if (format == "npy" || format == "npz" || (is_default && is_numpy(files[0]))) {
      return numpy.stacked(map_input(files[0]), files[0].name);
    }
    if (is_default) return from_hdf5(files[0], numpy.inputs());
    if (format == "list" || format == "filelist") return from_files(listed_files(files), numpy);
    if (format == "dir" || format == "directory")
      return from_files(files_in_folder(files[0]), numpy);
    fail_as(ErrorKind::kUsage, "there is no --input_data_format ", format);
  };
  Samples samples = with_context(files[0].name, open);
  require(!samples.names.empty(), files[0].name, " has no samples");
  return samples;
}

}  // namespace oned
