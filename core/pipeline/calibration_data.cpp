#include "core/pipeline/calibration_data.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "core/base/names.h"
#include "core/formats/hdf5_samples.h"
#include "core/formats/npy.h"
#include "core/options/sample_list.h"
#include "core/pipeline/hdf5_tensors.h"
#include "core/pipeline/numpy_samples.h"
#include "core/pipeline/step_files.h"
#include "core/pipeline/tensor_files.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

Samples from_hdf5(const InputFile& file, const std::vector<ValueInfo>& inputs) {
  const auto data = std::make_shared<const Hdf5Samples>(file.path);
  Samples samples;
  for (int64_t i = 0, count = data->count(); i < count; ++i) {
    samples.names.push_back(concat("sample ", i, " of ", file.name));
  }
  samples.read = [data, inputs](int64_t sample) { return read_sample(*data, sample, inputs); };
  return samples;
}

/// For each input, a reader if any sample has an image for it.
using ImageReaders = std::vector<ImageFiles::Reader>;

/// One sample, from a file for each input or one for all.
std::vector<Tensor> read_files(const std::vector<InputFile>& files, const NumpyInputs& numpy,
                               const ImageReaders& images) {
  const std::span<const ValueInfo> inputs = numpy.inputs();
  std::vector<Bytes> parts(files.size());
  std::ranges::transform(files, parts.begin(), map_input);
  const bool has_image = std::ranges::any_of(files, is_image);
  if (!has_image && std::ranges::none_of(files, is_numpy)) return from_raw_parts(parts, inputs);

  const bool is_one_for_all = files.size() == 1 && !has_image;
  require(is_one_for_all || files.size() == inputs.size(), "it has ", files.size(),
          " parts, but the model has ", inputs.size(), " inputs");
  std::vector<Tensor> tensors;
  if (is_one_for_all) tensors = numpy.arrays(parts[0]);
  for (size_t i = tensors.size(); i < inputs.size(); ++i) {
    const auto read = [&] {
      return is_numpy(files[i]) ? read_npy(parts[i]) : split_raw(parts[i], inputs.subspan(i, 1))[0];
    };
    tensors.push_back(is_image(files[i]) ? images[i](files[i])
                                         : with_context(concat("part ", i), read));
  }
  std::ranges::transform(tensors, inputs, tensors.begin(), with_batch_axis);
  return tensors;
}

Samples from_files(const std::vector<std::vector<InputFile>>& groups, const NumpyInputs& numpy,
                   ImageFiles& images) {
  Samples samples;
  ImageReaders readers(numpy.inputs().size());
  for (const std::vector<InputFile>& group : groups) {
    std::vector<std::string> names(group.size());
    std::ranges::transform(group, names.begin(), &InputFile::name);
    samples.names.push_back(concat("sample ", samples.names.size(), " (", join(names), ")"));
    for (size_t i = 0; group.size() == readers.size() && i < group.size(); ++i) {
      if (!readers[i] && is_image(group[i])) readers[i] = images.reader_for(numpy.inputs()[i]);
    }
  }
  samples.read = [groups, numpy, readers](int64_t sample) {
    return read_files(groups[sample], numpy, readers);
  };
  return samples;
}

/// A folder of images gathers files such as Thumbs.db, ._cat.jpg and labels.txt.
void drop_strays(std::vector<std::vector<InputFile>>& groups, Reporter& reporter) {
  if (std::ranges::none_of(groups, [](const auto& group) { return is_image(group[0]); })) return;
  std::vector<std::string> strays;
  std::erase_if(groups, [&](const std::vector<InputFile>& group) {
    const std::string name = fs::path(group[0].name).filename();
    if (!name.starts_with('.') && (is_image(group[0]) || is_numpy(group[0]))) return false;
    strays.push_back(name);
    return true;
  });
  if (!strays.empty())
    reporter.warn("files among the images are no samples: " + first_names(strays));
}

std::vector<std::vector<InputFile>> files_in_folder(const InputFile& folder, Reporter& reporter) {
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
  drop_strays(groups, reporter);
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
                     ImageFiles& images, const EntryPoint* entry) {
  const NumpyInputs numpy(graph, entry);
  const auto open = [&] {
    const bool is_default = format == "h5" || format == "hdf5";
    if (format == "npy" || format == "npz" || (is_default && is_numpy(files[0]))) {
      return numpy.stacked(map_input(files[0]), files[0].name);
    }
    if (is_default && is_image(files[0])) return from_files({{files[0]}}, numpy, images);
    if (is_default) return from_hdf5(files[0], numpy.inputs());
    if (format == "list" || format == "filelist")
      return from_files(listed_files(files), numpy, images);
    if (format == "dir" || format == "directory")
      return from_files(files_in_folder(files[0], images.reporter), numpy, images);
    fail_as(ErrorKind::kUsage, "there is no --input_data_format ", format);
  };
  Samples samples = with_context(files[0].name, open);
  require(!samples.names.empty(), files[0].name, " has no samples");
  return samples;
}

}  // namespace oned
