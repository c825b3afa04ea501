#include "core/pipeline/dataset_step.h"

#include "core/formats/hdf5_samples.h"
#include "core/formats/npy.h"
#include "core/pipeline/calibration_data.h"
#include "core/pipeline/step_files.h"

namespace oned {

static Tensor read_tensor(const InputFile& file, bool is_raw) {
  const Bytes bytes = map_input(file);
  return with_context(file.name, [&]() -> Tensor {
    require(!is_image(file),
            "it is an image; `quantize` and `eval` take the list itself, with --input_data_format "
            "list");
    if (!is_raw) return read_npy(bytes);
    require(!bytes.text().starts_with("\x93NUMPY"),
            "it is a .npy file; give --input_data_format numpy");
    return {{DType::kUInt8, {std::ssize(bytes)}}, bytes};
  });
}

void run_create_dataset(const Step& step, const Backends&, Reporter& reporter) {
  const InputFile& list = input_file(step, "data_list");
  const auto samples =
      with_context(list.name, [&] { return listed_files(input_files(step, "data_list")); });
  require(!samples.empty(), list.name, " has no samples");
  for (size_t i = 0; i < samples.size(); ++i) {
    require(samples[i].size() == samples[0].size(), list.name, ": sample ", i, " has ",
            samples[i].size(), " files, but sample 0 has ", samples[0].size());
  }
  const bool is_raw = step.options.text("input_data_format") == "rawdata";
  write_hdf5_samples(step.outputs / "output_path", std::ssize(samples), is_raw,
                     [&](int64_t sample) {
                       std::vector<Tensor> tensors;
                       for (const InputFile& file : samples[sample])
                         tensors.push_back(read_tensor(file, is_raw));
                       reporter.progress("writing", sample + 1, std::ssize(samples));
                       return tensors;
                     });
}

}  // namespace oned
